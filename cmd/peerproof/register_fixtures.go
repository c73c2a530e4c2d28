package main

func init() {
	commands = append(commands, newRecordCommand)
	fakeCommands = append(fakeCommands, newFakeOrchestratorCommand, newFakeDelegateCommand)
}
