package spec

func init() { profiles = append(profiles, codeModeProfile) }
