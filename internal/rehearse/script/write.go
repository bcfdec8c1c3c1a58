package script

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

const heading = `# A checkout for stockgate rehearse. Passwords, tokens and cookies were left out; names and addresses were not.
# A value whose source is "secret" comes from a column of --accounts, or from the variable REHEARSE_NAME.
`

type writtenScript struct {
	Site      string              `yaml:"site,omitempty"`
	Header    map[string]string   `yaml:"headers,omitempty"`
	Values    map[string]flowList `yaml:"values,omitempty"`
	Steps     []writtenStep       `yaml:"steps"`
	Spellings []writtenStep       `yaml:"spellings,omitempty"`
}

type writtenStep struct {
	Request   string            `yaml:"request"`
	Order     bool              `yaml:"order,omitempty"`
	Page      bool              `yaml:"page,omitempty"`
	Stay      bool              `yaml:"stay,omitempty"`
	Once      bool              `yaml:"once,omitempty"`
	Header    map[string]string `yaml:"headers,omitempty,flow"`
	Form      string            `yaml:"form,omitempty"`
	JSON      string            `yaml:"json,omitempty"`
	Multipart string            `yaml:"multipart,omitempty"`
	Body      string            `yaml:"body,omitempty"`
	Status    int               `yaml:"status,omitempty"`
	Find      map[string]Source `yaml:"find,omitempty"`
}

// flowList is written on one line.
type flowList []Source

func (l flowList) MarshalYAML() (any, error) {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, source := range l {
		list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: string(source)})
	}
	return list, nil
}

// YAML is the script as Read takes it, without its secrets.
func (s *Script) YAML() ([]byte, error) {
	file := writtenScript{Site: s.Site, Header: s.Header, Values: map[string]flowList{}}
	for name, sources := range s.Values {
		file.Values[name] = sources
	}
	file.Steps, file.Spellings = written(s.Steps), written(s.Spellings)
	text, err := yaml.Dump(file, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append([]byte(heading), text...), err
}

func written(steps []Step) (list []writtenStep) {
	for _, step := range steps {
		w := writtenStep{
			Request: step.String(), Order: step.Order, Page: step.Page, Stay: step.Stay, Once: step.Once,
			Header: step.Header, Body: step.Body, Status: step.Status, Find: step.Find,
		}
		for key, body := range map[string]*string{"form": &w.Form, "json": &w.JSON, "multipart": &w.Multipart} {
			if step.Body != "" && !strings.HasSuffix(step.Body, "\n") && step.Header["Content-Type"] == bodyTypes()[key] {
				*body, w.Body, w.Header = step.Body, "", step.With("Content-Type", "").Header
			}
		}
		list = append(list, w)
	}
	return list
}
