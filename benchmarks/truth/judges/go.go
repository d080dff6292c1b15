// The Go judge: go/types over the module in the working folder, with its tests, for each platform and tag that the
// project has files for. compilers.py has the protocol. Its arguments are GOROOT, and a GOPATH with the dependencies.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var positions = token.NewFileSet()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type importer func(name string) (*types.Package, error)

func (load importer) Import(name string) (*types.Package, error) { return load(name) }

// A platform is one way to build the project. It keeps the dependencies, which never change.
type platform struct {
	build.Context
	dependencies map[string]*types.Package
	old          []problem // Those of the unchanged project, such as for a package that Debian leaves out.
}

func newPlatform(system, architecture string, tags ...string) *platform {
	context := build.Default
	context.GOROOT, context.GOPATH, context.CgoEnabled = os.Args[1], os.Args[2], false
	context.GOOS, context.GOARCH, context.BuildTags = system, architecture, tags
	return &platform{context, map[string]*types.Package{"unsafe": types.Unsafe}, nil}
}

func (p *platform) dependency(name, from string) (*types.Package, error) {
	if known := p.dependencies[name]; known != nil {
		return known, nil
	}
	found, err := p.Import(name, from, 0)
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, file := range found.GoFiles {
		files = append(files, must(parser.ParseFile(positions, filepath.Join(found.Dir, file), nil, parser.SkipObjectResolution)))
	}
	load := func(name string) (*types.Package, error) { return p.dependency(name, found.Dir) }
	config := types.Config{IgnoreFuncBodies: true, Importer: importer(load), Error: func(error) {}}
	p.dependencies[name], _ = config.Check(name, positions, files, nil)
	return p.dependencies[name], nil
}

// files returns those of the project's files that the platform builds.
func (p *platform) files(texts map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), func(name string) bool {
		return !must(p.MatchFile(path.Dir(name), path.Base(name)))
	})
}

type problem struct {
	token.Position
	message string
}

// check returns the errors in the project. A package is checked with its own tests, and so imported with them too.
func (p *platform) check(texts map[string]string) (problems []problem) {
	module := strings.Fields(string(must(os.ReadFile("go.mod"))))[1]
	sources := map[string][]*ast.File{}
	for _, name := range p.files(texts) {
		file, err := parser.ParseFile(positions, name, texts[name], parser.SkipObjectResolution)
		if err != nil {
			problems = append(problems, problem{token.Position{Filename: name, Line: 1, Column: 1}, err.Error()})
			continue
		}
		owner := path.Join(module, path.Dir(name))
		if strings.HasSuffix(file.Name.Name, "_test") {
			owner += "_test"
		}
		sources[owner] = append(sources[owner], file)
	}
	checked := map[string]*types.Package{}
	var load importer
	load = func(name string) (*types.Package, error) {
		if sources[name] == nil {
			return p.dependency(name, "")
		}
		if known, begun := checked[name]; known != nil {
			return known, nil
		} else if begun {
			return nil, errors.New("import cycle")
		}
		checked[name] = nil
		config := types.Config{Importer: load, Error: func(err error) {
			// A message that starts with a tab only points to a place that the one before it mentions.
			if found := err.(types.Error); !strings.HasPrefix(found.Msg, "\t") {
				problems = append(problems, problem{positions.Position(found.Pos), found.Msg})
			}
		}}
		checked[name], _ = config.Check(name, positions, sources[name], nil)
		return checked[name], nil
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		must(load(name))
	}
	return problems
}

// added returns the errors in the changed project that the unchanged one does not have. An old error may have new
// words after a rename, so there must be more of them than before.
func (p *platform) added(unchanged, changed map[string]string) []problem {
	if p.old == nil {
		p.old = append([]problem{}, p.check(unchanged)...)
	}
	problems := p.check(changed)
	if len(problems) <= len(p.old) {
		return nil
	}
	return slices.DeleteFunc(problems, func(found problem) bool {
		return slices.ContainsFunc(p.old, func(old problem) bool { return old.message == found.message })
	})
}

func read() map[string]string {
	texts := map[string]string{}
	must(0, filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") {
			texts[name] = string(must(os.ReadFile(name)))
		}
		return err
	}))
	return texts
}

func definitions(platforms []*platform) (rows [][]any) {
	texts, built := read(), map[string]bool{}
	for _, p := range platforms {
		for _, name := range p.files(texts) {
			built[name] = true
		}
	}
	add := func(prefix string, names ...*ast.Ident) {
		for _, name := range names {
			if at := positions.Position(name.Pos()); !slices.Contains([]string{"_", "init", "main"}, name.Name) {
				rows = append(rows, []any{prefix + name.Name, at.Filename, at.Line, at.Column})
			}
		}
	}
	for name := range built {
		owner := ""
		ast.Inspect(must(parser.ParseFile(positions, name, texts[name], 0)), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if owner = ""; node.Recv != nil {
					owner = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "."
				}
				add(owner, node.Name)
			case *ast.ValueSpec:
				add("", node.Names...)
			case *ast.Field:
				add(owner, node.Names...)
			case *ast.TypeSpec:
				add("", node.Name)
				owner = node.Name.Name + "."
				return true
			case *ast.File, *ast.GenDecl, *ast.StructType, *ast.InterfaceType, *ast.FieldList:
				return true
			}
			return false
		})
	}
	return rows
}

type request struct {
	Ask, Name, Path string
	Line, Column    int
}

// failures returns the new errors of the first platform that has any.
func failures(platforms []*platform, unchanged map[string]string) []string {
	texts, messages := read(), []string{}
	for _, p := range platforms {
		for _, found := range p.added(unchanged, texts) {
			messages = append(messages, fmt.Sprintf("%s: %s (%s %v)", found.Position, found.message, p.GOOS, p.BuildTags))
		}
		if len(messages) > 0 {
			break
		}
	}
	return messages
}

func uses(platforms []*platform, texts map[string]string, symbol request) [][]any {
	word := regexp.MustCompile(`\b` + symbol.Name + `\b`)
	renamed, lines := maps.Clone(texts), strings.Split(texts[symbol.Path], "\n")
	end := symbol.Column - 1 + len(symbol.Name)
	lines[symbol.Line-1] = lines[symbol.Line-1][:end] + "Renamed" + lines[symbol.Line-1][end:]
	renamed[symbol.Path] = strings.Join(lines, "\n")

	holding := maps.Clone(texts)
	maps.DeleteFunc(holding, func(_, text string) bool { return !word.MatchString(text) })
	rows, seen := [][]any{}, map[string]bool{}
	isNew := func(key ...any) bool {
		defer func() { seen[fmt.Sprint(key...)] = true }()
		return !seen[fmt.Sprint(key...)]
	}
	for _, p := range platforms {
		// Another platform can tell more only if it builds other files that hold the name.
		if files := p.files(holding); !slices.Contains(files, symbol.Path) || !isNew(files) {
			continue
		}
		for _, found := range p.added(texts, renamed) {
			at := word.FindStringIndex(renamed[found.Filename][found.Offset:])
			if at != nil && at[0] == 0 && isNew(found.Filename, ":", found.Line) {
				rows = append(rows, []any{found.Filename, found.Line, found.Column})
			}
		}
	}
	return rows
}

func main() {
	os.Setenv("GO111MODULE", "off") // So that go/build looks in GOPATH itself.
	platforms := []*platform{
		newPlatform("linux", "amd64"),
		newPlatform("linux", "amd64", "appengine"),
		newPlatform("darwin", "arm64"),
		newPlatform("js", "wasm"),
		newPlatform("plan9", "amd64"),
		newPlatform("solaris", "amd64"),
		newPlatform("windows", "amd64"),
	}
	unchanged := read()
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var asked request
		must(0, json.Unmarshal(input.Bytes(), &asked))
		var answer any
		switch asked.Ask {
		case "definitions":
			answer = definitions(platforms)
		case "uses":
			answer = uses(platforms, unchanged, asked)
		case "errors":
			answer = failures(platforms, unchanged)
		}
		fmt.Printf("%s\n", must(json.Marshal(answer)))
	}
}
