package request

import (
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/refusal"
)

func TestARequestThatGetsNoSlotAllocatesNothing(t *testing.T) {
	var inFlight atomic.Int64
	first, r, settings := parse(t, get("/")), parse(t, get("/")), testSettings()
	r.HTTP.Response.KeepBodyBuffer = true
	first.Admission.TakeSlot(&inFlight, 1)
	allocations := testing.AllocsPerRun(100, func() {
		if r.Reset(r.HTTP, settings); r.Admission.TakeSlot(&inFlight, 1) {
			t.Fatal("two were admitted")
		}
		r.Replies.Write(r.HTTP, r.ID(), refusal.Shed(refusal.GatewayFull))
		r.Admission.Release()
	})
	first.Admission.Release()
	first.Admission.Release()
	if allocations != 0 || inFlight.Load() != 0 {
		t.Errorf("%v allocations, and %d left in flight", allocations, inFlight.Load())
	}
}

func TestResetGivesBackWhatTheRequestHeld(t *testing.T) {
	var inFlight atomic.Int64
	r, settings := parse(t, get("/")), testSettings()
	r.Reset(r.HTTP, settings)
	if !r.Admission.TakeSlot(&inFlight, 1) {
		t.Fatal("the request was not admitted")
	}
	r.Reset(r.HTTP, testSettings())
	if slots := inFlight.Load(); slots != 0 {
		t.Errorf("%d slots are still taken", slots)
	}
}
