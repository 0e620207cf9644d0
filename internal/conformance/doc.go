// Package conformance holds, in its tests, one suite of Azure's rules for tags. It runs on the fake, by its Go methods
// and over HTTP, and on request against a real resource: see docs/azure.md.
package conformance
