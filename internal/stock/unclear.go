package stock

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// unclearNotes starts the name of each note that has one gateway's tally for one sale.
	unclearNotes = "unclear "
	unclearLasts = 7 * 24 * time.Hour
	// A tally has at most maxKinds descriptions, and an alarm shows the shownKinds most frequent.
	maxKinds   = 16
	shownKinds = 4
)

// unclearReplies tallies what the replies behind unknown holds looked like, for the alarm. Gateways share their tallies
// as notes, so that all of them can tell, also after a restart. A sale's tally ends when it has no unknown hold left.
type unclearReplies struct {
	board fleet.NoteBoard
	// gateway tells this process's notes from the others.
	gateway string
	// news is signalled for a description that the fleet should hear of at once.
	news wakeup

	mu sync.Mutex
	// own is keyed by sale, and unposted has the sales whose tally has changed.
	own      map[string]map[string]int
	unposted map[string]bool
	others   []replyCount
	// hadUnknown has the sales that had unknown holds in the last round.
	hadUnknown map[string]bool
}

// replyCount is the value of a note.
type replyCount struct {
	Sale    string         `json:"sale"`
	Gateway string         `json:"gateway"`
	Replies map[string]int `json:"replies"`
}

func (t replyCount) note() fleet.Note {
	value, _ := json.Marshal(t)
	return fleet.Note{Name: unclearNotes + t.Gateway + " " + t.Sale, Value: string(value)}
}

func newUnclearReplies(board fleet.NoteBoard) *unclearReplies {
	return &unclearReplies{
		board: board, gateway: uuid.NewString(), news: make(wakeup, 1), own: map[string]map[string]int{}, unposted: map[string]bool{},
	}
}

func (u *unclearReplies) add(sale, description string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.own[sale] == nil {
		u.own[sale] = map[string]int{}
	}
	replies := u.own[sale]
	if replies[description] == 0 && len(replies) >= maxKinds {
		description = "other replies"
	}
	if replies[description] == 0 {
		u.news.signal()
	}
	replies[description]++
	u.unposted[sale] = true
}

// describe is empty if nothing is known of the sale's replies.
func (u *unclearReplies) describe(sale string) string {
	sum := map[string]int{}
	u.mu.Lock()
	maps.Copy(sum, u.own[sale])
	for _, t := range u.others {
		if t.Sale == sale {
			for description, n := range t.Replies {
				sum[description] += n
			}
		}
	}
	u.mu.Unlock()
	kinds := slices.SortedFunc(maps.Keys(sum), func(a, b string) int { return cmp.Or(sum[b]-sum[a], cmp.Compare(a, b)) })
	kinds = kinds[:min(len(kinds), shownKinds)]
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%s (%d times)", kind, sum[kind])
		if sum[kind] == 1 {
			kinds[i] = kind + " (once)"
		}
	}
	return strings.Join(kinds, ", ")
}

// share posts this gateway's tallies and reads the others'. It costs nothing while no hold is unknown.
func (u *unclearReplies) share(ctx context.Context, counts []UnknownCount) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	hasUnknown := map[string]bool{}
	for _, count := range counts {
		if count.State == rules.Unknown {
			hasUnknown[count.Sale] = true
		}
	}
	changed, ended := u.takeChanges(hasUnknown)
	var err error
	for _, t := range ended {
		err = errors.Join(err, u.board.Post(ctx, t.note(), 0))
	}
	for _, t := range changed {
		err = errors.Join(err, u.board.Post(ctx, t.note(), unclearLasts))
	}
	var all []replyCount
	if err == nil && len(hasUnknown) > 0 {
		all, err = fleet.ReadNotes[replyCount](ctx, u.board, unclearNotes)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil {
		for _, t := range changed {
			u.unposted[t.Sale] = true
		}
		return err
	}
	u.others = slices.DeleteFunc(all, func(t replyCount) bool { return t.Gateway == u.gateway })
	return nil
}

// takeChanges gives the tallies to post, and those of any gateway whose sale's last unknown hold has been settled.
func (u *unclearReplies) takeChanges(hasUnknown map[string]bool) (changed, ended []replyCount) {
	u.mu.Lock()
	defer u.mu.Unlock()
	isSettled := func(sale string) bool { return u.hadUnknown[sale] && !hasUnknown[sale] && !u.unposted[sale] }
	for _, t := range u.others {
		if isSettled(t.Sale) {
			ended = append(ended, t)
		}
	}
	for sale, replies := range u.own {
		t := replyCount{Sale: sale, Gateway: u.gateway, Replies: replies}
		if isSettled(sale) {
			ended = append(ended, t)
			delete(u.own, sale)
		} else if u.unposted[sale] {
			t.Replies = maps.Clone(replies)
			changed = append(changed, t)
		}
	}
	clear(u.unposted)
	u.hadUnknown = hasUnknown
	return changed, ended
}
