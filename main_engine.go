//go:build cgo

package main

import (
	"tokgauge/inference/llama"
	"tokgauge/inference/worker"
)

func serveEngine() error { return worker.Serve(&llama.Engine{}) }
