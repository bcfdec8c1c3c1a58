package decode_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// The tests of package config cover each message. These show that the decoder serves any tagged type.
type timetable struct {
	Stops []stop        `yaml:"stops" required:"[{name: Oslo}]"`
	Every time.Duration `yaml:"every" default:"1h" min:"1m"`
}

type stop struct {
	Name string        `yaml:"name" required:"Oslo"`
	Wait time.Duration `yaml:"wait"`
}

func (s *stop) Check(at *decode.Place, root *timetable) {
	if wait := at.Key("wait"); wait.Valid() && s.Wait >= root.Every {
		wait.Errorf("%s is too long; write less than every", wait.Display())
	}
}

func read(text string) (timetable, error) {
	var t timetable
	env := func(name string) (string, bool) { return "Bergen", name == "CITY" }
	err := decode.Read(decode.NewFile("t.yaml", env), []byte(text), &t, &t)
	return t, err
}

func TestDefaultsVariablesAndAListOfOneAreRead(t *testing.T) {
	got, err := read(`stops: {name: "${CITY}", wait: 5m}`)
	want := timetable{Stops: []stop{{"Bergen", 5 * time.Minute}}, Every: time.Hour}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestEveryMistakeHasItsPositionInTheOrderOfTheFile(t *testing.T) {
	_, err := read("stops:\n  - {name: Oslo, wait: 20m}\n  - {nme: Voss}\nevery: 10m\n")
	want := `t.yaml:2:24: stops[0].wait: "20m" is too long; write less than every
t.yaml:3:6: stops[1]: unknown key "nme"; did you mean "name"?`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}
