package httpapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// parseObject reads "deployment/web", or Spinnaker's "deployment web". Empty text names nothing.
func parseObject(parameter, text string) (manifest.Ref, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return manifest.Ref{}, nil
	}
	ref, err := manifest.ParseRef("", strings.Replace(text, "/", " ", 1))
	if err != nil {
		return ref, fault.New(fault.Invalid, "%s must be a kind and a name, such as configMap/prefs, not %q", parameter, text)
	}
	return ref, nil
}

func (c *call) question() (q fleet.Question, err error) {
	q.Image = strings.TrimSpace(c.query("image"))
	if q.Config, err = parseObject("config", c.query("config")); err != nil {
		return q, err
	}
	if q.Config.Name != "" && !q.Config.Kind.IsConfig() {
		return q, fault.New(fault.Invalid, "config must name a configMap or a secret, not a %s", q.Config.Kind)
	}
	q.Stale, q.At, err = c.staleOrPast()
	return q, err
}

func (c *call) staleOrPast() (stale bool, at time.Time, err error) {
	if stale, err = c.flag("stale", false); err != nil {
		return false, at, err
	}
	const clockSkew = time.Minute
	at, err = c.queryTime("at")
	switch {
	case err != nil || at.IsZero():
	case stale:
		err = fault.New(fault.Invalid, "the history does not say which versions were stale, so give stale or at, and not both")
	case at.After(c.server.Store.Now().Add(clockSkew)):
		err = fault.New(fault.Invalid, "at is in the future: %s; check its time zone", at.UTC().Format(time.RFC3339))
	}
	return stale, at, err
}

func (s *server) listInventory(c *call) (any, error) {
	asked, err := c.question()
	if err != nil {
		return nil, err
	}
	list, err := s.inventory(c, c.fleetQuery(), asked)
	if err != nil {
		return nil, err
	}
	if strings.Contains(asked.Image, "sha256:") || strings.Contains(asked.Image, "sha512:") {
		c.warn("a digest finds only the references that spell it out, and no pod that got it by a tag")
	}
	if c.foundNothing(len(list.Items), list.Unreachable) {
		err = s.explainNoWorkload(c, asked)
	}
	return list, err
}

// foundNothing reports whether a page is the whole of a list that is empty.
func (c *call) foundNothing(items int, unreachable []apiv1.Unreachable) bool {
	return items == 0 && len(unreachable) == 0 && c.query("pageToken") == ""
}

// explainNoWorkload warns where an empty answer may come of a mistyped question.
func (s *server) explainNoWorkload(c *call, asked fleet.Question) error {
	if asked.Image != "" && !strings.ContainsAny(asked.Image, "/:@") {
		c.warn("the image was taken for a repository; a tag alone is written as :1.4.2")
	}
	if !asked.Stale {
		return nil
	}
	asked.Stale = false
	users, _, err := s.Fleet.Workloads(c, c.fleetQuery(), asked, nil, 1)
	if err == nil && len(users) == 0 {
		c.warn("no workload matches, stale or not")
	}
	return err
}

// warnOfUnread names the accounts in which an answer cannot count some kinds of workload or config.
func (c *call) warnOfUnread(coverage index.Coverage) {
	const mostNamed = 10
	var gaps []string
	for _, a := range coverage {
		unread := slices.DeleteFunc(a.Limits().Unread, func(kind manifest.Kind) bool {
			return !kind.IsConfig() && !kind.Can(manifest.RunsPods)
		})
		if len(unread) > 0 && a.Err == nil {
			gaps = append(gaps, fmt.Sprintf("%v in %s", unread, a.Name))
		}
	}
	if len(gaps) > mostNamed {
		gaps = append(gaps[:mostNamed], fmt.Sprintf("%d more accounts", len(gaps)-mostNamed))
	}
	if len(gaps) > 0 {
		c.warn("these kinds are omitted or may not be listed, and were not checked: %s", strings.Join(gaps, ", "))
	}
}

func (s *server) inventory(c *call, q fleet.Query, asked fleet.Question) (apiv1.List[apiv1.Workload], error) {
	return fleetPage(c,
		func(after *fleet.WorkloadKey, limit int) ([]apiv1.Workload, index.Coverage, error) {
			workloads, coverage, err := s.Fleet.Workloads(c, q, asked, after, limit)
			if asked.Stale {
				c.warnOfUnread(coverage)
			}
			return workloads, coverage, err
		},
		fleet.KeyOf, func(w apiv1.Workload) apiv1.Workload { return w })
}

func (c *call) driftRules() (rules fleet.Rules, _ error) {
	known := []apiv1.DifferenceKind{
		apiv1.ImageDiffers, apiv1.ConfigDiffers, apiv1.ConfigMissing,
		apiv1.RolloutUnfinished, apiv1.WorkloadMissing, apiv1.EditedByHand,
	}
	rules.Everywhere = len(c.fleetQuery().Accounts) > 0
	for _, text := range c.queryList("only") {
		if !slices.Contains(known, apiv1.DifferenceKind(text)) {
			return rules, fault.New(fault.Invalid, "only must be among %v, not %q", known, text)
		}
		rules.Only = append(rules.Only, apiv1.DifferenceKind(text))
	}
	if !rules.Everywhere && slices.Contains(rules.Only, apiv1.WorkloadMissing) {
		return rules, fault.New(fault.Invalid, "%s is found only in accounts that are named, and none is",
			apiv1.WorkloadMissing)
	}
	for _, text := range c.queryList("ignore") {
		ref, err := parseObject("ignore", text)
		if err != nil {
			return rules, err
		}
		rules.Ignore = append(rules.Ignore, ref)
	}
	return rules, nil
}

func (s *server) listDrift(c *call) (any, error) {
	rules, err := c.driftRules()
	if err != nil {
		return nil, err
	}
	return s.drift(c, c.fleetQuery(), rules)
}

func (s *server) drift(c *call, q fleet.Query, rules fleet.Rules) (apiv1.List[apiv1.Drift], error) {
	return fleetPage(c,
		func(after *fleet.GroupKey, limit int) (groups []fleet.Group, coverage index.Coverage, err error) {
			compared := 0
			coverage, err = s.Fleet.Groups(c, q, rules, after, func(g fleet.Group) bool {
				compared++
				if len(g.Differences) > 0 {
					groups = append(groups, fleet.Group{Drift: g.Drift})
				}
				return len(groups) < limit
			})
			c.warnOfUnread(coverage)
			if c.foundNothing(compared, coverage.Unreachable()) {
				c.warn("these filters match no workload")
			}
			for i := 0; i < len(groups) && err == nil; i++ {
				err = s.Fleet.NameKeys(c, c.caller, &groups[i].Drift)
			}
			return groups, coverage, err
		},
		fleet.Group.Key, func(g fleet.Group) apiv1.Drift { return g.Drift })
}

func (s *server) getConfigDiff(c *call) (any, error) { return s.configDiff(c) }

func (s *server) configDiff(c *call) (apiv1.ConfigDiff, error) {
	ref, err := parseObject("config", c.query("config"))
	if err == nil && (ref.Name == "" || c.query("from") == "") {
		err = fault.New(fault.Invalid, "give config, such as configMap/prefs, and the accounts from and to")
	}
	if err != nil {
		return apiv1.ConfigDiff{}, err
	}
	side := func(name string) fleet.ConfigAt {
		return fleet.ConfigAt{Account: cmp.Or(c.query(name), c.query("from")), Ref: manifest.Ref{
			Kind: ref.Kind, Namespace: cmp.Or(c.query(name+"Namespace"), c.query("namespace")),
			Name: cmp.Or(c.query(name+"Reference"), ref.Name),
		}}
	}
	from, to := side("from"), side("to")
	if from == to {
		return apiv1.ConfigDiff{}, fault.New(fault.Invalid, "both sides are %s of account %s; they must differ in account, namespace or reference", from.FullName(), from.Account)
	}
	return s.Fleet.ConfigDiff(c, c.caller, from, to)
}

func (s *server) listTimeline(c *call) (any, error) {
	object, err := parseObject("object", c.query("object"))
	if err != nil {
		return nil, err
	}
	list, err := s.timeline(c, c.fleetQuery(), object)
	if object.Name != "" && c.query("namespace") == "" && c.foundNothing(len(list.Items), list.Unreachable) {
		c.warn("no namespace was given, so only the account's default one was searched")
	}
	return list, err
}

func (s *server) timeline(c *call, q fleet.Query, object manifest.Ref) (apiv1.List[apiv1.Event], error) {
	return fleetPage(c,
		func(before *fleet.EventKey, limit int) ([]fleet.Event, index.Coverage, error) {
			return s.Fleet.Timeline(c, q, object, before, limit)
		},
		func(e fleet.Event) fleet.EventKey { return e.Key }, func(e fleet.Event) apiv1.Event { return e.Event })
}
