package main

func init() { fakeCommands = append(fakeCommands, newFakeInstallCommand, newFakeVerifyCommand) }
