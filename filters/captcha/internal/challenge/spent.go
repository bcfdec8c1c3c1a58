package challenge

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/redisconn"
)

const (
	// maxRepeats bounds a token's free repeats: after a release, a repeat is a new order at the shop.
	maxRepeats = 30
	// maxRemembered bounds the tokens and solutions kept in memory and, apart from those, the marks after a token's first.
	// If uses were counted instead, a few tokens with many uses would fill the memory.
	maxRemembered = 1 << 19
	// shardCount keeps a sweep from holding up every request.
	shardCount = 64
	sweepEvery = 5 * time.Second

	// noMark is the mark of a request that cannot be a repeat.
	noMark   = "0000000000000000"
	markSize = len(noMark)
)

var (
	// ErrSpent means that a token has no use left, or that a solution has had its token.
	ErrSpent = errors.New("already spent")
	// errFull means that a use could be recorded neither in memory nor in Redis.
	errFull = errors.New("too many live tokens to remember without Redis")
)

// id names a token or a solution.
type id [16]byte

// Spent remembers the uses of tokens and solutions. It outlives any config, and is safe for concurrent use.
//
// A use must be granted both here and in Redis, so neither a Redis that is unreachable nor one that comes back empty
// makes this gateway grant it twice.
type Spent struct {
	redis  *redisconn.Conn // nil for none
	script redisconn.Script
	shards [shardCount]spentShard
}

type spentShard struct {
	mu      sync.Mutex
	entries map[id]spending
	room    int // for entries
	spare   int // for marks after an entry's first
	swept   time.Time
}

// spending mirrors what spend.lua keeps in Redis.
type spending struct {
	marks   string // of the uses that can be repeated
	uses    int
	repeats int
	until   int64 // in Unix seconds
}

// use is one request to spend.
type use struct {
	id         id
	mark       string
	allowed    int
	now, until time.Time
}

// NewSpent takes nil for no Redis.
func NewSpent(redis *redisconn.Conn) *Spent {
	s := &Spent{redis: redis, script: redisconn.NewScript("spend.lua")}
	for i := range s.shards {
		sh := &s.shards[i]
		sh.entries, sh.room, sh.spare = map[id]spending{}, maxRemembered/shardCount, maxRemembered/shardCount
	}
	return s
}

func (s *Spent) spend(u use) error {
	_, err := s.spendOrRepeat(u)
	return err
}

// spendOrRepeat also reports whether the request was granted as a free repeat, here or in Redis.
func (s *Spent) spendOrRepeat(u use) (isRepeat bool, err error) {
	shard := &s.shards[u.id[0]%shardCount]
	isRepeat, local := shard.spend(u)
	if errors.Is(local, ErrSpent) || s.redis == nil {
		return isRepeat, local
	}
	args := []string{u.mark, strconv.Itoa(u.allowed), strconv.Itoa(maxRepeats), strconv.FormatInt(u.until.Sub(u.now).Milliseconds(), 10)}
	reply, err := s.redis.Run(context.Background(), s.script, []string{redisconn.KeyOfSpent(u.id)}, args)
	if err != nil {
		return isRepeat, local
	}
	switch words, _ := reply.AsStrSlice(); len(words) {
	case 1:
		return isRepeat || words[0] == "repeated", nil
	case 2:
		shard.adopt(u.id, words[1])
		return false, ErrSpent
	}
	return isRepeat, local
}

func (sh *spentShard) spend(u use) (isRepeat bool, err error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.sweep(u.now)
	e, known := sh.entries[u.id]
	switch {
	case e.repeats < maxRepeats && e.has(u.mark):
		e.repeats++
		isRepeat = true
	case e.uses >= u.allowed:
		return false, ErrSpent
	case !known && sh.room <= 0:
		return false, errFull // forgetting a live token would let it be replayed
	default:
		e.uses++
		if u.mark != noMark {
			sh.setMarks(&e, e.marks+u.mark)
		}
	}
	if !known {
		sh.room--
	}
	e.until = max(e.until, u.until.Unix())
	sh.entries[u.id] = e
	return isRepeat, nil
}

// adopt takes the fleet's marks, so that further replays cost no call and the true holder's repeat still passes.
func (sh *spentShard) adopt(id id, marks string) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if e, ok := sh.entries[id]; ok {
		e.uses = len(marks) / markSize
		if !sh.setMarks(&e, marks) {
			sh.setMarks(&e, "") // those it has may include one that the fleet refused
		}
		sh.entries[id] = e
	}
}

// setMarks reports whether they fit. A use whose mark is not kept still counts, and its repeat takes another.
func (sh *spentShard) setMarks(e *spending, marks string) bool {
	more := extraMarks(marks) - extraMarks(e.marks)
	if more > sh.spare {
		return false
	}
	e.marks, sh.spare = marks, sh.spare-more
	return true
}

func (sh *spentShard) sweep(now time.Time) {
	if now.Sub(sh.swept) < sweepEvery {
		return
	}
	sh.swept = now
	for id, e := range sh.entries {
		if e.until < now.Unix() {
			delete(sh.entries, id)
			sh.room++
			sh.spare += extraMarks(e.marks)
		}
	}
}

func extraMarks(marks string) int { return max(len(marks)/markSize-1, 0) }

func (e spending) has(mark string) bool {
	for i := 0; mark != noMark && i+markSize <= len(e.marks); i += markSize {
		if e.marks[i:i+markSize] == mark {
			return true
		}
	}
	return false
}
