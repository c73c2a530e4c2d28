package main

func init() {
	commands = append(commands, newRecordCommand, newCheckCommand, newSchemaCommand)
	fakeCommands = append(fakeCommands, newFakeOrchestratorCommand, newFakeDelegateCommand)
}
