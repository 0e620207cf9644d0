// Package sdkcheck holds, in its tests, checks of the fake against the newest armresources and against armcompute. It
// is a module of its own so that the library does not depend on them.
package sdkcheck
