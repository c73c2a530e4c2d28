package main

func init() {
	commands = append(commands, newCollectCommand)
	fakeCommands = append(fakeCommands, newFakeModelCommand)
}
