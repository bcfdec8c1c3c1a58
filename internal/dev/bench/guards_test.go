package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestEveryWayDoesTheSameJob(t *testing.T) {
	database := testenv.StartPostgres(t)
	ours := ourWays(func(context.Context) (string, error) { return database.NewDatabase(t), nil })
	for _, w := range append(append(sqlWays(database.NewDatabase(t)), redisWays(testenv.StartRedis(t).Addr())...), ours...) {
		sale, err := w.open(t.Context(), 2)
		if err != nil {
			t.Fatal(err)
		}
		for i, buyer := range []string{"ana", "ana", "bo", "cy"} {
			if won, err := sale.buy(t.Context(), buyer); err != nil || won != (i%2 == 0) {
				t.Errorf("%s: try %d, by %s, gave %t, %v", w.name, i+1, buyer, won, err)
			}
		}
		sale.close()
		if strings.Contains(w.name, "check, then deduct") {
			continue // it may oversell
		}
		crowd := guards{buyers: 16}
		if sold, _, err := crowd.sell(t.Context(), w, 10, func(n int, _ time.Duration) bool { return n <= 50 }); err != nil || sold != 10 {
			t.Errorf("%s sold %d of 10 units: %v", w.name, sold, err)
		}
	}
}
