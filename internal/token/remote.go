package token

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

const (
	refreshEvery = 5 * time.Minute
	// refetchGap is the least time between two fetches that tokens cause, since anyone can make up a key id (kid).
	refetchGap   = 10 * time.Second
	refetchWait  = 2 * time.Second
	fetchTimeout = 5 * time.Second
	firstRetry   = time.Second
	lastRetry    = 30 * time.Second
)

// remoteKeys keeps a copy of the key set at a URL. When a fetch fails, the last keys stay in use.
type remoteKeys struct {
	config      *config.JWT
	client      *http.Client
	log         *zap.Logger
	current     atomic.Pointer[keys] // nil until the first have come
	installing  sync.Mutex
	document    []byte // what current was built from
	running     atomic.Bool
	lastRefetch atomic.Pointer[refetch] // the latest
	refetches   chan *refetch
}

// refetch is one fetch on behalf of all the tokens with an unknown kid.
type refetch struct {
	at   time.Time
	done chan struct{}
}

func newRemoteKeys(c *config.JWT, log *zap.Logger) *remoteKeys {
	return &remoteKeys{config: c, log: log, refetches: make(chan *refetch, 1), client: &http.Client{
		Timeout:       fetchTimeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (k *remoteKeys) keepFresh(ctx context.Context) {
	defer k.running.Store(false)
	var asked *refetch
	for retry := firstRetry; ; {
		wait := refreshEvery
		if err := k.fetch(ctx); err == nil {
			retry = firstRetry
		} else if ctx.Err() == nil {
			wait, retry = retry, min(2*retry, lastRetry)
			k.log.Warn("cannot refresh the keys for tokens", zap.Error(err), zap.Bool("has_keys", k.current.Load() != nil))
		}
		if asked != nil {
			close(asked.done)
		}
		select {
		case asked = <-k.refetches:
		case <-time.After(wait):
			asked = nil
		case <-ctx.Done():
			return
		}
	}
}

// refetch asks for a fetch unless one was asked for lately, and waits a little for that one.
func (k *remoteKeys) refetch() {
	if !k.running.Load() {
		return
	}
	if last := k.lastRefetch.Load(); last == nil || time.Since(last.at) >= refetchGap {
		if next := (&refetch{time.Now(), make(chan struct{})}); k.lastRefetch.CompareAndSwap(last, next) {
			select {
			case k.refetches <- next:
			default:
			}
		}
	}
	latest := k.lastRefetch.Load()
	select {
	case <-latest.done:
	case <-time.After(refetchWait - time.Since(latest.at)):
	}
}

const (
	maxDocument = 1 << 20
	// maxKeys also bounds the work for a token without a kid, which is tried with each key.
	maxKeys = 32
)

func (k *remoteKeys) fetch(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, k.config.JWKS, nil)
	if err != nil {
		return errors.New("jwks is not a URL")
	}
	document, err := k.download(req)
	if err == nil {
		err = k.install(document)
	}
	if whole, ok := errors.AsType[*url.Error](err); ok {
		err = whole.Err // the URL may hold a secret
	}
	if err != nil {
		return fmt.Errorf("the key set at %s: %w", req.URL.Host, err)
	}
	return nil
}

func (k *remoteKeys) download(req *http.Request) ([]byte, error) {
	reply, err := k.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the status is %d; set jwks to a URL that answers 200, with no redirect", reply.StatusCode)
	}
	return io.ReadAll(io.LimitReader(reply.Body, maxDocument))
}

func (k *remoteKeys) install(document []byte) error {
	k.installing.Lock()
	defer k.installing.Unlock()
	if k.document != nil && bytes.Equal(document, k.document) {
		return nil // unchanged keys keep the cached tokens valid
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if json.Unmarshal(document, &set) != nil || set.Keys == nil {
		return errors.New(`it is not JSON with a list of "keys", within 1 MiB; set jwks to the issuer's jwks_uri`)
	}
	var found keySet
	for _, raw := range set.Keys {
		if key, ok := k.usable(raw); ok {
			found = append(found, publicKey{key.Marshal().KID, key.Key()})
		}
	}
	count := len(found)
	if count > maxKeys {
		return fmt.Errorf("it has over %d keys for %s; publish fewer", maxKeys, k.config.Algorithm)
	}
	if count == 0 && k.current.Load() == nil {
		return k.noKey()
	}
	k.current.Store(&keys{found.find}) // even an empty set, since that is how the last key is withdrawn
	k.document = document
	if count == 0 {
		k.document = nil
		return k.noKey()
	}
	return nil
}

func (k *remoteKeys) noKey() error {
	return fmt.Errorf("it has no signing key for %s; check the algorithm", k.config.Algorithm)
}

func (k *remoteKeys) usable(raw json.RawMessage) (jwkset.JWK, bool) {
	key, err := jwkset.NewJWKFromRawJSON(raw, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
	about, algorithm := key.Marshal(), k.config.Algorithm
	return key, err == nil && algorithm.Fits(key.Key()) &&
		(about.USE == "" || about.USE == jwkset.UseSig) && (about.ALG == "" || string(about.ALG) == string(algorithm))
}

type publicKey struct {
	kid string
	key jwt.VerificationKey
}

type keySet []publicKey

// find gives every key with the token's kid, since a kid need not be unique. A token without one is tried with all keys.
func (s keySet) find(token *jwt.Token) (any, error) {
	kid, named := token.Header["kid"]
	var matching jwt.VerificationKeySet
	for _, k := range s {
		if !named || kid == k.kid {
			matching.Keys = append(matching.Keys, k.key)
		}
	}
	if named && len(matching.Keys) == 0 {
		return nil, errUnknownKid
	}
	return matching, nil
}
