package artifact

func configured(Options) ([]account, error) { return nil, nil }
