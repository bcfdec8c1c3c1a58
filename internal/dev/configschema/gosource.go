package main

import (
	"cmp"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
)

// goSource is what reflection cannot see of internal/config.
type goSource struct {
	comments    map[string]string // by Type, and by Type.Field
	readsItself map[string]bool   // the types with a ParseText or DecodeYAML method
}

func readGoSource(root string) (goSource, error) {
	s := goSource{map[string]string{}, map[string]bool{}}
	paths, _ := filepath.Glob(filepath.Join(root, "internal", "config", "*.go")) // fails only for a bad pattern
	set := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(set, path, nil, parser.ParseComments)
		if err != nil {
			return s, err
		}
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(set, files, "config", doc.AllDecls)
	if err != nil {
		return s, err
	}
	for _, t := range pkg.Types {
		s.add(t)
	}
	return s, nil
}

func (s goSource) add(t *doc.Type) {
	s.comments[t.Name] = t.Doc
	for _, method := range t.Methods {
		if method.Name == "ParseText" || method.Name == "DecodeYAML" {
			s.readsItself[t.Name] = true
		}
	}
	if body, ok := t.Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.StructType); ok {
		for _, field := range body.Fields.List {
			for _, name := range field.Names {
				s.comments[t.Name+"."+name.Name] = field.Doc.Text()
			}
		}
	}
}

// describe stands in for the manual, whose tables explain the keys of a section but not the section itself.
func (s goSource) describe(owner reflect.Type, field reflect.StructField) string {
	comment := s.comments[owner.Name()+"."+field.Name]
	if t := innermost(field.Type); t.Kind() == reflect.Struct && t != reflect.TypeFor[config.Source]() {
		comment = cmp.Or(s.comments[t.Name()], comment)
	}
	// Users know neither the Go name that a comment starts with nor Load.
	comment = regexp.MustCompile(`^\w+ (is )?|, and Load [^.]*`).ReplaceAllString(strings.Join(strings.Fields(comment), " "), "")
	if comment == "" {
		return ""
	}
	return strings.ToUpper(comment[:1]) + comment[1:]
}
