package stock

import (
	"errors"
	"testing"
)

func TestARefusedGatewayBidsOnlyAfterAnUnbrokenVacancy(t *testing.T) {
	s := ownership{}.after("mine", Owner{Ledger: "theirs", Since: 1}, nil)
	for _, interruption := range []error{errors.New("away"), nil} {
		for range vacantLooks {
			if s.rival != "theirs" || !s.bid("launch", "mine").Watch {
				t.Fatalf("%+v neither refuses nor waits", s)
			}
			s = s.after("mine", Owner{}, nil)
		}
		if s.bid("launch", "mine").Watch {
			t.Fatalf("%+v still waits", s)
		}
		s = s.after("mine", Owner{Ledger: "theirs", Since: 1}, interruption)
	}
	s = s.after("mine", Owner{Ledger: "mine", Since: 7}, nil).after("mine", Owner{}, errors.New("away"))
	if s != (ownership{since: 7}) {
		t.Errorf("an owner that lost Redis has %+v", s)
	}
}
