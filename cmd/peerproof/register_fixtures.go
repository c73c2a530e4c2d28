package main

func init() {
	fakeCommands = append(fakeCommands, newFakeOrchestratorCommand, newFakeDelegateCommand)
}
