//go:build !cgo

package main

func marksWithC() {}
func stepsWithC() {}
