// Package migrations holds the SQL schema, in a folder for each engine. A
// released file is never edited: change the schema by adding one to both.
package migrations

import "embed"

// Files holds the folders "mysql" and "sqlite", in goose's format.
//
//go:embed mysql sqlite
var Files embed.FS
