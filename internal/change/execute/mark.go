package execute

import (
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// mark puts the task's mark on an object whose write, if it had one, lacked it.
// That is needed only to stop another task's write that may be on its way, or
// once a repair has turned out to change something.
func (x *Execution) mark(ctx context.Context, s *state, repaired bool) error {
	needed := repaired || len(s.Notes) > 0 || s.keptUID != "" || x.passesEarlierTask(s)
	if !needed || s.Shared || s.Action == Create || s.Object == nil {
		return nil
	}
	live := s.Object
	if manifest.RefOf(live).Kind != s.Target.Ref().Kind {
		// The write went to a subresource.
		var err error
		if live, err = x.Client.Get(ctx, s.Target); live == nil {
			return err
		}
	}
	if manifest.Annotation(live, manifest.ChangedBy) != x.Task.Key && x.laterWriter(live) == "" {
		marked := live.DeepCopy()
		manifest.Annotate(marked, manifest.ChangedBy, x.Task.Key)
		for key, value := range s.Notes {
			manifest.Annotate(marked, key, value)
		}
		after, err := x.Client.Send(ctx, kube.Edit(s.Target, live, marked, "clouddriver"))
		if kube.Denied(err) && s.keptUID == "" {
			// The account may only scale, or only read what needed no change.
			return nil
		}
		if err != nil {
			return err
		}
		s.Object = after
	}
	if s.keptUID == "" {
		return nil
	}
	return x.executor.Store.ForgetRemovals(ctx, []string{s.keptUID})
}

// passesEarlierTask reports whether a task that was accepted before this one, by
// any account of the cluster, may yet write the step's object.
func (x *Execution) passesEarlierTask(s *state) bool {
	key := Key(s.Target.Ref())
	if x.Task.Overtakes(key) {
		return true
	}
	return s.Outcome == apiv1.Unchanged && slices.ContainsFunc(x.Task.EarlierElsewhere(key), x.sharesClusterWith)
}

func (x *Execution) sharesClusterWith(name string) bool {
	other, err := x.executor.Accounts.Get(name)
	if err != nil {
		return false
	}
	client, err := other.Client()
	return err == nil && x.Client.SameCluster(client)
}
