package stock

import (
	"errors"
	"testing"
)

func TestARefusedGatewayAsksForASaleOnlyAfterItStaysUnowned(t *testing.T) {
	s := ownership{}.after("mine", Owner{Ledger: "theirs", Since: 1}, nil)
	for _, interruption := range []error{errors.New("unreachable"), nil} {
		for range vacantChecks {
			if s.otherLedger != "theirs" || !s.request("launch", "mine").Watch {
				t.Fatalf("%+v neither refuses nor waits", s)
			}
			s = s.after("mine", Owner{}, nil)
		}
		if s.request("launch", "mine").Watch {
			t.Fatalf("%+v still waits", s)
		}
		s = s.after("mine", Owner{Ledger: "theirs", Since: 1}, interruption)
	}
	s = s.after("mine", Owner{Ledger: "mine", Since: 7}, nil).after("mine", Owner{}, errors.New("unreachable"))
	if s != (ownership{since: 7}) {
		t.Errorf("an owner that lost Redis has %+v", s)
	}
}
