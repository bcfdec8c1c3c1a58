package admin

import (
	"net/http"
	"strings"
	"time"
)

// Reloader reads the gateway's file again. Each line of its error is one problem.
type Reloader interface {
	Reload() (warnings []string, err error)
}

// ConfigStatus says which version of the file is in force.
type ConfigStatus struct {
	Path     string    `json:"path"`
	LoadedAt time.Time `json:"loaded_at"`
	// Version is 1 at the start, and goes up with each reload that is applied.
	Version int `json:"version"`
	// Problems say why the last reload was refused. There are none if it was applied.
	Problems []string `json:"problems"`
}

func (a *api) reload(w http.ResponseWriter, _ *http.Request) error {
	warnings, err := a.Reloader.Reload()
	if err == nil {
		return writeJSON(w, struct {
			Warnings []string `json:"warnings"`
		}{append([]string{}, warnings...)})
	}
	refused := problemf(http.StatusUnprocessableEntity, "the file was not applied, and the last good config stays; fix its problems and reload")
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(refused.Status)
	encode(w, struct {
		*problem
		Problems []string `json:"problems"`
	}{refused, strings.Split(err.Error(), "\n")})
	return nil
}
