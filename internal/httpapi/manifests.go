package httpapi

import (
	"net/http"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/orca"
)

func (s *server) manifestRoutes() []route {
	// The router needs one name for a segment, so in the cluster routes "name" is
	// the kind, and in the shortest "location" is the name.
	const cluster = "/manifests/:account/:location/:name/cluster/:application/:cluster"
	return []route{
		{http.MethodGet, "/manifests/:account/:location", readAccount, s.getManifest},
		{http.MethodGet, "/manifests/:account/:location/:name", readAccount, s.getManifest},
		{http.MethodGet, cluster, readBoth, s.getCluster},
		{http.MethodGet, cluster + "/dynamic/:criteria", readBoth, s.getCluster},
	}
}

// object returns the account that the path names, and an object in it. Java
// answers 404 for a malformed name.
func (c *call) object(namespace, fullName string) (*account.Account, manifest.Ref, error) {
	ref, err := manifest.ParseRef(namespace, fullName)
	if err != nil {
		return nil, ref, fault.Wrap(fault.NotFound, err)
	}
	acct, err := c.account()
	return acct, ref, err
}

func (s *server) getManifest(c *call) (any, error) {
	namespace, name := c.param("location"), c.param("name")
	if name == "" {
		namespace, name = "", namespace
	}
	acct, ref, err := c.object(namespace, name)
	if err != nil {
		return nil, err
	}
	withEvents, err := c.flag("includeEvents", true)
	if err != nil {
		return nil, err
	}
	withWarnings, err := c.flag("includeWarnings", false)
	if err != nil {
		return nil, err
	}
	reading, err := s.Live.Read(c.live(), acct, ref)
	if c.findsArtifacts() {
		err = s.limitRetries(c, err)
	}
	if err != nil {
		return nil, err
	}
	if err := c.caller.CheckApplication(reading.Application(), auth.Read); err != nil {
		return nil, err
	}
	m := s.Live.Describe(reading)
	switch stage := c.waitingStage(); {
	case stage != "":
		m = s.Waits.Manifest(c, stage, reading, m)
	case withWarnings:
		m.Warnings = orca.PodWarnings(c, reading, m)
	case withEvents:
		// This is Deck, whose stage details go on showing the message after a timeout.
		s.Waits.Explain(c, reading, m)
	}
	if withEvents {
		m.Events = reading.Events(c)
	}
	return m, s.showSecretValues(c, acct, m)
}

func (s *server) getCluster(c *call) (any, error) {
	acct, err := c.account()
	if err != nil {
		return nil, err
	}
	cluster := orca.Cluster{
		Kind: manifest.ParseKind(c.param("name")), Application: c.param("application"), Name: c.param("cluster"),
	}
	if c.param("location") != "_" {
		cluster.Namespace = c.param("location")
	}
	if criteria := c.param("criteria"); criteria != "" {
		target, err := s.Live.Dynamic(c, acct, cluster, criteria)
		return target, s.limitRetries(c, err)
	}
	return s.Live.Cluster(c.live(), acct, cluster)
}
