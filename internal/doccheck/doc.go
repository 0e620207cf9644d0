// Package doccheck holds, in its tests, the checks of README.md, CONTRIBUTING.md and docs/*.md.
//
// Each Go block must be an excerpt of one compiled file, in any module of the repository. Indentation may differ, and
// the line "// ..." stands for lines that are left out. Each relative link must lead to a file or folder, and its
// #anchor to a heading.
package doccheck
