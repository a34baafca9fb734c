package cli

import (
	"fmt"
	"testing"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestSelectorLeavesOutUnreadableAccountsUnlessTheyAreNamed(t *testing.T) {
	rights := apiv1.Rights{Accounts: map[string][]string{"eu": {"READ"}, "us": {"WRITE"}}}
	for want, named := range map[string][]string{"[eu] [lab us]": nil, "[eu lab] [us]": {"lab"}} {
		kept, closed := (&accountChoice{names: named}).splitReadable([]string{"eu", "lab", "us"}, rights)
		if got := fmt.Sprint(kept, closed); got != want {
			t.Errorf("naming %v: got %s, want %s", named, got, want)
		}
	}
}
