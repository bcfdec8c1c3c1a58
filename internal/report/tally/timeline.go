package tally

import "time"

// MaxPoints bounds a timeline.
const MaxPoints = 300

// Point is what happened in one step of a timeline.
type Point struct {
	// Attempts counts orders, and Refused counts requests.
	Attempts int64 `json:"attempts,omitzero"`
	Refused  int64 `json:"refused,omitzero"`
	// Taken, Returned and Sold count units. Sold is less than 0 if more were refunded than sold.
	Taken    int64 `json:"taken,omitzero"`
	Returned int64 `json:"returned,omitzero"`
	Sold     int64 `json:"sold,omitzero"`
}

// Timeline has a point for each step in which something happened. The steps grow longer to keep within MaxPoints.
type Timeline struct {
	// Step is in seconds, and so are the keys of Points.
	Step   int64           `json:"step"`
	Points map[int64]Point `json:"points"`
}

// Add adds to the point that has the time.
func (t *Timeline) Add(at time.Time, p Point) {
	t.add(at.Unix(), p)
	t.Shorten(MaxPoints)
}

// Shorten lengthens the steps until there are no more than so many points.
func (t *Timeline) Shorten(points int) {
	for len(t.Points) > points {
		finer := t.Points
		t.Step, t.Points = nextStep(t.Step), make(map[int64]Point, len(finer))
		for second, point := range finer {
			t.add(second, point)
		}
	}
}

func (t *Timeline) add(second int64, p Point) {
	second -= second % t.Step
	q := t.Points[second]
	t.Points[second] = Point{q.Attempts + p.Attempts, q.Refused + p.Refused, q.Taken + p.Taken, q.Returned + p.Returned, q.Sold + p.Sold}
}

// nextStep is a multiple of step, so that no point has to be split.
func nextStep(step int64) int64 {
	for _, round := range []int64{2, 10, 30, 60, 300, 600, 1800, 3600, 6 * 3600, 24 * 3600} {
		if round > step {
			return round
		}
	}
	return 2 * step
}
