package revision

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// historyOf reads revisions, oldest first, and numbers them from 1. A word is an object
// with its content, such as web=2, or says something of the revision:
//
//	failed, applied, partial   its outcome, which is otherwise stable
//	run:X, label:X, set:X      its pipeline execution, release and apply set
//	back:1,2                   it is a roll-back to those revisions
//	in:X                       its namespace
//	gone                       its workloads have been deleted
//	only:X,Y                   it deployed only those of its sources
//	well                       it found its last object stable
//	prune                      it prunes its set
//	new:X                      it created X again; so does the first that holds X
//	uses:X                     its last object uses the ConfigMap X
//	rebound:X                  X has since been moved to its last object, a ConfigMap, which is a version
//	edited:X                   X has been given another image
//	deleted:X                  the cluster no longer has X
//
// Objects whose names start with "conf" are ConfigMaps, with "key" Secrets, with "job" Jobs,
// and with "route" Ingresses.
func historyOf(lines ...string) History {
	var revisions []*Revision
	gone, seen, deleted := map[*Revision]bool{}, map[string]bool{}, map[string]bool{}
	rebound, images := map[string]string{}, map[string]string{}
	for i, line := range lines {
		r := &Revision{Record: Record{Stages: []Stage{{}}}}
		r.ID, r.Account, r.Application, r.Outcome = fmt.Sprintf("%x", i+1), "east", "shop", apiv1.RevisionStable
		namespace := "shop"
		for word := range strings.FieldsSeq(line) {
			if name, content, isObject := strings.Cut(word, "="); isObject {
				o := objectOf(namespace, name, content)
				if !seen[name] {
					o.Outcome, seen[name] = apiv1.Created, true
				}
				images[name] = word
				r.Objects, r.Digest = append(r.Objects, o), r.Digest+word
				continue
			}
			switch key, value, _ := strings.Cut(word, ":"); key {
			case "run":
				r.Execution = value
			case "label":
				r.Release = value
			case "set":
				r.Stages[0].Options.ApplySet = value
			case "back":
				r.Rollback, r.From = true, strings.Split(value, ",")
			case "in":
				namespace = value
			case "gone":
				gone[r] = true
			case "only":
				for name := range strings.SplitSeq(value, ",") {
					r.Only = append(r.Only, apiv1.Part{Object: objectOf(namespace, name, "").Object})
				}
			case "well":
				r.Objects[len(r.Objects)-1].Found = &Sighting{Health: apiv1.HealthStable}
			case "prune":
				r.Stages[0].Options.Prune = new(true)
			case "new":
				seen[value] = false
			case "uses":
				r.Objects[len(r.Objects)-1].Uses = []Use{{Type: string(refs.ConfigMap), Name: value, Reference: value}}
			case "rebound":
				config := &r.Objects[len(r.Objects)-1]
				config.Versioned, config.Base, config.Name = true, config.Name, config.Name+"-v00"+config.Content
				rebound[value] = config.Name
			case "edited":
				images[value] = "another"
			case "deleted":
				deleted[value] = true
			case "partial":
				r.Partial, r.Outcome = true, apiv1.RevisionFailed
			default:
				r.Outcome = apiv1.RevisionOutcome(key)
			}
		}
		revisions = append(revisions, r)
	}
	slices.Reverse(revisions)
	return History{
		Revisions: revisions,
		Gone:      func(r *Revision) bool { return gone[r] },
		Sites: func(o Object) []refs.Site {
			return []refs.Site{{Type: refs.Image, Name: images[o.Name]}, {Type: refs.ConfigMap, Name: rebound[o.Name]}}
		},
		Exists: func(o Object) bool { return !deleted[o.Name] },
	}
}

func objectOf(namespace, name, content string) Object {
	o := Object{Content: content, Images: []string{name + "=" + content}, Left: &Sighting{UID: name}}
	o.Kind, o.Namespace, o.Name = "deployment", namespace, name
	switch {
	case strings.HasPrefix(name, "conf"):
		o.Kind, o.Images = "configMap", nil
	case strings.HasPrefix(name, "key"):
		o.Kind, o.Images = "secret", nil
	case strings.HasPrefix(name, "route"):
		o.Kind, o.Images = "ingress", nil
	case strings.HasPrefix(name, "job"):
		o.Kind = "job"
	}
	return o
}

// choice is a row of a table. Want is the ids and any "only", and says is a part of the error or of a warning.
type choice struct {
	history    []string
	want, says string
}

func checkChoices(t *testing.T, choose func(History) (Selection, error), table map[string]choice) {
	for name, tc := range table {
		t.Run(name, func(t *testing.T) {
			selection, err := choose(historyOf(tc.history...))
			var ids []string
			said := strings.Join(selection.Warnings, "\n")
			for _, r := range selection.Revisions {
				ids = append(ids, r.ID)
			}
			if only := selection.Only(); only != nil {
				ids = append(ids, "only")
				for _, key := range only {
					ids = append(ids, key.Name)
				}
			}
			if err != nil {
				ids, said = nil, err.Error()
			}
			if got := strings.Join(ids, " "); got != tc.want || !strings.Contains(said, tc.says) || tc.says == "" && said != "" {
				t.Errorf("it chose %q and said %q; want %q and %q", got, said, tc.want, tc.says)
			}
		})
	}
}

func TestWhatARollbackGoesTo(t *testing.T) {
	const nothing = "no stable revision"
	checkChoices(t, History.Previous, map[string]choice{
		"the one before":                         {[]string{"web=1", "web=2", "web=3"}, "2", ""},
		"a second goes further":                  {[]string{"web=1", "web=2", "web=3", "back:2 web=2"}, "1", ""},
		"a third has nowhere to go":              {[]string{"web=1", "web=2", "web=3", "back:2 web=2", "back:1 web=1"}, "", nothing},
		"a first deploy":                         {[]string{"web=1"}, "", nothing},
		"a redeploy changed nothing":             {[]string{"web=1", "web=2", "web=2"}, "1", ""},
		"only redeploys":                         {[]string{"web=1", "web=1"}, "", nothing},
		"past one that failed":                   {[]string{"web=1", "failed web=2", "web=3"}, "1", ""},
		"past one never seen stable":             {[]string{"web=1", "applied web=2", "web=3"}, "1", ""},
		"from one that failed":                   {[]string{"web=1", "web=2", "failed web=3"}, "2", ""},
		"from one half written":                  {[]string{"web=1", "web=2", "partial web=3"}, "2", ""},
		"nothing before was stable":              {[]string{"failed web=1", "web=2"}, "", "name it"},
		"not to what was rolled back":            {[]string{"web=1", "web=2", "back:1 web=1", "web=3"}, "1", ""},
		"a failed roll-back is tried again":      {[]string{"web=1", "web=2", "web=3", "partial back:2 web=2"}, "2", ""},
		"after going forward by name":            {[]string{"web=1", "web=2", "back:1 web=1", "back:2 web=2"}, "1", ""},
		"after going forward past one":           {[]string{"web=1", "web=2", "web=3", "back:1 web=1", "back:3 web=3"}, "1", ""},
		"after an undo that went to a roll-back": {[]string{"web=1", "web=2", "web=3", "back:2 web=2", "failed web=4", "back:4 web=2"}, "1", ""},
		"after an undo that went to a rebind back": {[]string{
			"conf=1 web=1", "conf=2", "conf=3", "back:1,2 only:conf,web conf=2 web=1on2", "web=2", "back:4 only:web web=1on2",
		}, "1 only conf", ""},
		"a roll-back whose source is purged":     {[]string{"web=3", "back:0 web=2"}, "1", ""},
		"a pipeline's stages go together":        {[]string{"run:a conf=1", "run:a web=1", "run:b conf=2", "run:b web=2"}, "1 2", ""},
		"a label's deploys go together":          {[]string{"label:a web=1", "label:a api=1", "label:b web=2", "label:b api=2"}, "1 2", ""},
		"one label deployed twice":               {[]string{"label:a web=1", "label:a web=2"}, "1", ""},
		"an unchanged stage is left alone":       {[]string{"run:a conf=1", "run:a web=1", "run:b conf=1", "run:b web=2"}, "2", ""},
		"a release with a failed stage":          {[]string{"run:a web=1", "run:a api=1", "run:b web=2", "run:b failed api=2", "web=3"}, "1", ""},
		"another component is left alone":        {[]string{"web=1", "api=1", "api=2", "web=2"}, "1", ""},
		"then the other component":               {[]string{"web=1", "api=1", "api=2", "web=2", "back:1 web=1"}, "2", ""},
		"a component changed in between":         {[]string{"web=1 api=1", "api=2", "web=2"}, "1 only web", ""},
		"a rotation is no release":               {[]string{"key=1", "web=1", "web=2", "key=2"}, "2", "holds only secret shop/key"},
		"a pipeline's Secret goes back":          {[]string{"run:a key=1", "run:a web=1", "run:b key=2", "run:b web=2"}, "1 2", ""},
		"an application of Secrets":              {[]string{"key=1", "key=2"}, "1", ""},
		"a Job is no release":                    {[]string{"web=1", "web=2", "job=1"}, "1", ""},
		"a deleted canary is no stage":           {[]string{"run:a web=1", "run:b gone canary=2", "run:b web=2"}, "1", ""},
		"a deleted workload is not guessed":      {[]string{"web=1", "gone web=2"}, "", "have been deleted"},
		"a new component alone":                  {[]string{"web=1", "web=2", "api=1"}, "", "only added deployment shop/api"},
		"past an addition that was deleted":      {[]string{"web=1", "web=2", "route=1 deleted:route"}, "1", ""},
		"a hotfix leaves its label's last stage": {[]string{"label:a web=1", "label:a api=1", "label:b web=2", "label:b api=2", "label:b web=2b"}, "3", ""},
		"so does one with no workload":           {[]string{"label:a web=1 route=1", "label:a api=1", "label:b web=2 route=2", "label:b api=2", "label:b route=3"}, "3 only route", ""},
		"each hotfix of a label by itself":       {[]string{"label:a conf=1 web=1 uses:conf api=1", "label:a conf=2", "label:a failed web=2"}, "1 only web", ""},
		"to a hotfix that was overwritten":       {[]string{"label:a conf=1 web=1", "label:a conf=2", "label:a conf=1 web=1"}, "2", ""},
		"all stages of a label's second run":     {[]string{"label:a conf=1", "label:a web=1", "label:a conf=2", "label:a web=2"}, "1 2", ""},
		"a stage that was tried again":           {[]string{"label:a web=1", "label:a api=1", "label:b failed web=2", "label:b api=2", "label:b web=2b"}, "1 2", ""},
		"rebound config takes its user":          {[]string{"conf=1 web=1 uses:conf route=1", "conf=2 rebound:web"}, "1 only conf web", ""},
		"but not one that was not rebound":       {[]string{"conf=1 web=1 uses:conf api=1 uses:conf", "conf=2 rebound:web"}, "1 only conf web", ""},
		"a user from before the config":          {[]string{"conf=1 web=1 uses:conf", "conf=2", "conf=3 rebound:web"}, "1 2 only conf web", ""},
		"a user whose image has changed":         {[]string{"conf=1 web=1 uses:conf", "conf=2 rebound:web edited:web"}, "1 only conf", "web stays on conf-v002"},
		"a user that was never stable":           {[]string{"conf=1", "failed web=1 uses:conf", "conf=2 rebound:web"}, "1", "web stays on conf-v002"},
		"a new object stays":                     {[]string{"web=1", "web=2 api=1"}, "1", "deployment shop/api is new"},
		"a new stage stays":                      {[]string{"run:a web=1", "run:b web=2", "run:b api=1"}, "1", "deployment shop/api stays"},
		"a set gets back what it dropped":        {[]string{"set:s prune web=1 api=1", "set:s prune web=1"}, "1", ""},
		"a set renamed everything":               {[]string{"set:s prune old=1", "set:s prune new=1"}, "1", ""},
		"a set that does not prune":              {[]string{"set:s old=1", "set:s new=1"}, "1", "deployment shop/new is new"},
		"to a hotfix and what it amended":        {[]string{"web=1 api=1", "api=1b", "web=2 api=2"}, "1 2", ""},
		"then to before the hotfix":              {[]string{"web=1 api=1", "api=1b", "web=2 api=2", "back:1,2 web=1 api=1b"}, "1 only api", ""},
		"a hotfix beside a set":                  {[]string{"set:s prune web=1 api=1", "api=1b", "set:s prune web=2 api=2"}, "1 2", ""},
		"a hotfix within a set":                  {[]string{"set:s web=1 api=1", "set:s api=1b", "set:s web=2 api=2"}, "1 2", ""},
		"a hotfix without the Ingress":           {[]string{"web=1 route=1", "web=1b", "web=2 route=2"}, "1 2", ""},
		"a hotfix that changed nothing":          {[]string{"web=0 api=0", "web=1 api=1", "web=2 api=1", "api=1"}, "2", ""},
		"an old Job is not run for a hotfix":     {[]string{"job=1 web=1", "web=1b", "job=2 web=2"}, "2", "job shop/job is new"},
		"what had been deleted is new":           {[]string{"web=1 api=1", "api=1b", "new:web web=2 api=2"}, "2", "deployment shop/web is new"},
		"what a set had dropped is pruned":       {[]string{"set:s prune web=1 api=1", "set:s prune api=1b", "set:s prune web=2 api=2"}, "2", ""},
		"a hotfix prunes nothing of a set":       {[]string{"set:s prune web=1", "set:s cron=1", "web=2"}, "1 only web", ""},
		"a set's later member still stands":      {[]string{"set:s prune web=1 cron=1", "set:s cron=2", "web=2", "back:1 only:web set:s web=1"}, "1 only cron", ""},
		"what has been deleted since comes back": {[]string{"web=1 route=1", "web=2 deleted:route"}, "1", ""},
		"config of an earlier name comes along":  {[]string{"conf1=1 web=1 uses:conf1 api=1", "conf2=1 web=2 uses:conf2"}, "1 only conf1 web", "conf2 is new"},
		"to a failure that was fixed":            {[]string{"web=1 api=1", "failed web=2 api=2", "web=2b", "web=3 api=3 well"}, "2 3", ""},
		"past one that was fixed in part":        {[]string{"web=1 api=1", "failed web=2 api=2", "web=2b", "web=3 api=3"}, "1 3", ""},
		"a hotfix with no workload":              {[]string{"label:a web=0", "label:b web=1 route=1", "label:b route=2"}, "2 only route", ""},
		"a hotfix of a failure":                  {[]string{"web=1 api=1", "failed web=2 api=2", "api=2b"}, "1 only api", "web stays on revision 2"},
		"then the failure":                       {[]string{"web=1 api=1", "failed web=2 api=2", "api=2b", "back:1 only:api api=1"}, "1", ""},
		"a deleted workload is named":            {[]string{"web=1 api=1 route=1", "web=2 deleted:api"}, "1 only web", "api has been deleted"},
		"two namespaces are not guessed":         {[]string{"web=1", "web=2", "in:other web=1"}, "", "name the namespace"},
	})
}

func TestWhatAPromotionTakes(t *testing.T) {
	checkChoices(t, History.Current, map[string]choice{
		"the newest":                               {[]string{"web=1", "web=2"}, "2", ""},
		"what was rolled back to":                  {[]string{"web=1", "web=2", "back:1 web=1"}, "3", ""},
		"not a smoke test":                         {[]string{"web=1", "job=1"}, "1", "only ran job shop/job"},
		"a pipeline's Job":                         {[]string{"run:a web=1", "run:a job=1"}, "1 2", ""},
		"an application of Jobs":                   {[]string{"job=1", "job=2"}, "2", ""},
		"not a rotation":                           {[]string{"key=1 web=1", "key=2"}, "1", ""},
		"every stage":                              {[]string{"web=1", "run:b conf=2", "run:b web=2"}, "2 3", ""},
		"not an older one in place":                {[]string{"web=1", "applied web=2"}, "", "not stable"},
		"not with a failed stage":                  {[]string{"run:b failed api=2", "run:b web=2"}, "", "not stable"},
		"not a deleted canary":                     {[]string{"run:b gone canary=2", "run:b web=2"}, "2", ""},
		"a hotfix with the rest of its label":      {[]string{"label:a web=1 api=1", "label:a api=1b"}, "1 2", ""},
		"a hotfix with its label's Ingress":        {[]string{"label:a web=1 route=1", "label:a web=1b"}, "1 2", ""},
		"a stage before one that ran twice":        {[]string{"run:a conf=1", "run:a web=1", "run:a web=2"}, "1 3", ""},
		"the config that a hotfix names":           {[]string{"label:a conf=1 web=1 uses:conf", "label:a web=2 uses:conf"}, "1 2", ""},
		"not config of an earlier name":            {[]string{"label:a conf1=1 web=1 uses:conf1", "label:a conf2=1 web=2 uses:conf2"}, "2", ""},
		"its migration with what a hotfix amended": {[]string{"label:a job1=1 web=1 api=1", "label:a api=2"}, "1 2", ""},
		"not an old migration for a survivor":      {[]string{"label:a job1=1 route=1 web=1", "label:a job2=1 web=2"}, "1 2 only route web job2", "job shop/job1 of revision 1 (release a) does not run"},
		"the migration of a surviving workload":    {[]string{"label:a job1=1 api=1 web=1", "label:a job2=1 web=2"}, "1 2", ""},
		"not what was deleted beside a survivor":   {[]string{"label:a route=1 old=1 web=1", "label:a web=2 deleted:old"}, "1 2 only route web", ""},
		"nothing of what was rolled back":          {[]string{"label:a web=1", "label:a job2=1 web=2 beta=2", "label:a back:1 web=1"}, "3", ""},
		"not blocked by a failure that was undone": {[]string{"label:a web=1", "label:a failed web=2 route=2", "label:a back:1 web=1", "label:a web=3"}, "4", ""},
		"the whole after a hotfix went back":       {[]string{"web=1 api=1", "api=2", "back:1 only:api api=1"}, "1", ""},
		"not an earlier try's Job":                 {[]string{"label:a job1=1", "label:a web=1", "label:a job2=1", "label:a web=2"}, "3 4", ""},
		"not what has been deleted":                {[]string{"label:a web=1 api=1", "label:a api=2 deleted:web"}, "2", ""},
		"not what a set has dropped":               {[]string{"label:a set:s prune web=1 api=1", "label:a set:s prune api=2"}, "2", ""},
		"not a hotfix of a failure":                {[]string{"label:a failed web=1 api=1", "label:a api=1b"}, "", "has deployment shop/web only from there"},
		"a hotfix names what it lacks":             {[]string{"web=1 api=1", "api=1b"}, "2", "deployment shop/web is not part"},
		"a hotfix names an Ingress":                {[]string{"web=1 route=1", "web=1b"}, "2", "ingress shop/route is not part"},
		"but not what has been deleted":            {[]string{"web=1 api=1", "api=1b deleted:web"}, "2", ""},
		"other components are named":               {[]string{"api=1", "web=2"}, "2", "deployment shop/api is not part"},
	})
}

func TestWhatALabelNames(t *testing.T) {
	checkChoices(t, History.Labelled, map[string]choice{
		"each component":                         {[]string{"web=1", "api=1"}, "1 2", ""},
		"the newest try":                         {[]string{"web=1", "web=2"}, "2", ""},
		"the newest stable try":                  {[]string{"web=1", "failed web=2"}, "1", ""},
		"a hotfix and the rest":                  {[]string{"web=1 api=1", "api=1b", "api=1c"}, "1 3", ""},
		"not what was deleted beside a survivor": {[]string{"route=1 old=1 web=1", "web=2 deleted:old"}, "1 2 only route web", ""},
		"the rest was never stable":              {[]string{"failed web=1 api=1", "api=1b"}, "", "not stable"},
		"not an older try in its place":          {[]string{"web=0 api=0", "failed web=1 api=1", "api=1b"}, "", "has deployment shop/web only from there"},
		"the rest has been deleted":              {[]string{"web=1 api=1", "api=1b deleted:web"}, "2", "deployment shop/web is left out"},
		"not a hotfix that was rolled back":      {[]string{"conf=1 web=1 api=1 uses:conf", "conf=2", "back:1 only:conf,web conf=1 web=1", "web=2"}, "1 4", ""},
		"a part was never stable":                {[]string{"web=1", "failed api=1"}, "", "never stable"},
	})
}

func TestWhatTakesOneRevisionBack(t *testing.T) {
	checkChoices(t, func(h History) (Selection, error) { return h.Undo("3") }, map[string]choice{
		"what it replaced":                     {[]string{"web=1", "web=2", "web=3"}, "2", ""},
		"the same content, no further":         {[]string{"web=1", "web=2", "web=2"}, "2", ""},
		"beside a later component":             {[]string{"web=1", "web=2", "web=3", "api=1"}, "2", ""},
		"a hotfix and what it amended":         {[]string{"web=1 api=1", "api=1b", "web=2 api=2"}, "1 2", ""},
		"the same content keeps a hotfix":      {[]string{"web=1 api=1", "api=1b", "web=1"}, "1 only web", ""},
		"a later component is not taken along": {[]string{"web=0", "web=1 api=1", "web=2", "applied api=2"}, "2 only web", ""},
		"it has been replaced":                 {[]string{"web=1", "web=2", "web=3", "web=4"}, "", "has replaced it"},
		"it was the first":                     {[]string{"api=1", "api=2", "web=1"}, "", "only added deployment shop/web"},
		"rebound config takes its user":        {[]string{"conf=1", "web=1 uses:conf", "conf=2 rebound:web"}, "1 2 only conf web", ""},
		"but not a later deploy":               {[]string{"conf=1", "web=1 uses:conf", "conf=2 rebound:web", "web=2 uses:conf"}, "1", "web stays on conf-v002"},
		"it is unknown":                        {[]string{"web=1"}, "", "not among"},
	})
}

func TestOnlyAPartOfWhatStillRunsAmendsIt(t *testing.T) {
	for want, histories := range map[string][][]string{
		"1": {
			{"web=1 api=1", "api=2"}, {"web=1 api=1", "api=2", "api=3"}, {"web=1 route=1", "route=2"},
			{"set:s prune web=1 api=1", "set:s api=2"},
		},
		"": {
			{"web=1 api=1", "web=2 api=2"}, {"web=1 api=1", "api=2 deleted:web"}, {"web=1", "api=1"},
			{"web=1 api=1", "set:s prune api=2"}, {"label:a web=1 api=1", "label:a api=2"},
		},
	} {
		for _, lines := range histories {
			h := historyOf(lines...)
			selection, err := h.Current()
			if got := h.Amended(selection); err != nil || got != want {
				t.Errorf("after %q a promotion amends %q, %v; want %q", lines, got, err, want)
			}
		}
	}
}

func TestALabelWarnsOfRevisionsThatNeverRanTogether(t *testing.T) {
	for back, warns := range map[string]bool{"back:1 web=1 api=1": true, "route=1": false} {
		h := historyOf("web=1 api=1", "label:b web=2 api=2", back, "label:b web=2b")
		selection := Selection{Revisions: []*Revision{h.Revisions[2], h.Revisions[0]}}
		if h.WarnOfMix(&selection); (len(selection.Warnings) > 0) != warns {
			t.Errorf("after %q it says %q", back, selection.Warnings)
		}
	}
}
