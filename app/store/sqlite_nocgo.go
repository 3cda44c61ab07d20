//go:build !cgo

package store

// explain has nothing to add: without cgo there is no SQLite, and the driver's error says so.
func explain(err error) error { return err }
