package rehearse

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/rehearse/script"
	"github.com/stockgate/stockgate/internal/router"
)

// A script is named RECIPE.yaml or RECIPE-VARIANT.yaml.
func TestTheOrderOfEachShippedScriptIsGuardedByItsRecipe(t *testing.T) {
	env := func(name string) (string, bool) {
		switch {
		case strings.HasSuffix(name, "_DB"):
			return "sqlite:shop.db", true
		case strings.HasSuffix(name, "_URL"):
			return "http://shop.example", true
		case regexp.MustCompile(`TOKEN|KEY|SECRET|^REHEARSE_`).MatchString(name):
			return fmt.Sprintf("%x", sha256.Sum256([]byte(name))), true
		}
		return "", false
	}
	paths, _ := filepath.Glob("../../configs/rehearse/*.yaml")
	if len(paths) == 0 {
		t.Fatal("found no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name := strings.TrimSuffix(filepath.Base(path), ".yaml")
			recipe, err := os.ReadFile("../../configs/" + name + ".yaml")
			if before, _, _ := strings.Cut(name, "-"); err != nil {
				recipe, err = os.ReadFile("../../configs/" + before + ".yaml")
			}
			if err != nil {
				t.Fatal(err)
			}
			cfg, _, err := config.Parse(name, recipe, env)
			if err != nil {
				t.Fatal(err)
			}
			text, _ := readText(path)
			s, err := script.Read(text)
			if err != nil {
				t.Fatal(err)
			}
			checkout := &Checkout{routes: routes{cfg, router.New(cfg.Routes)}, script: s, accounts: script.Accounts{Columns: []string{"password", "account"}}}
			if _, err := (&rehearsal{Checkout: checkout, Options: Options{Buyers: 40, Env: env}}).checkOffline(); err != nil {
				t.Error(err)
			}
		})
	}
}
