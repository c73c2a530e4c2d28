package appclient

// hireJanitor does nothing, since with no supervisor a killed client's server lives on.
func (*home) hireJanitor() error { return nil }
