//go:build !linux

package config

import "os"

func privateFile() (*os.File, error) { return os.CreateTemp("", "clouddriver-secret-") }
