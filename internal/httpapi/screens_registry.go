package httpapi

import (
	"net/http"
	"slices"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/source/docker"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func (s *server) registryRoutes() []route {
	return []route{
		// Igor polls with no user.
		{http.MethodGet, "/dockerRegistry/images/find", open, s.findTagged(docker.Images)},
		{http.MethodGet, "/dockerRegistry/charts/find", open, s.findTagged(docker.Charts)},
		{http.MethodGet, "/dockerRegistry/images/tags", byContent, s.listTags(docker.Images)},
		{http.MethodGet, "/dockerRegistry/charts/tags", byContent, s.listTags(docker.Charts)},
	}
}

func (s *server) findTagged(kind docker.Kind) handler {
	return func(c *call) (_ any, err error) {
		q := docker.Query{
			Account: c.query("account"), Text: c.query("q"), Repository: c.query("repository"), Tag: c.query("tag"),
		}
		if q.Count, err = c.queryNumber("count", 0, 0); err != nil {
			return nil, err
		}
		if q.IncludeDetails, err = c.flag("includeDetails", false); err != nil {
			return nil, err
		}
		if c.user() == auth.Anonymous {
			return s.Registries.Find(c, kind, q)
		}
		if err := c.identify(); err != nil {
			return nil, err
		}
		accounts := []string{q.Account}
		if q.Account == "" {
			accounts = slices.DeleteFunc(s.Registries.Names(), func(name string) bool {
				return !c.caller.CanAccount(name, auth.Read)
			})
		} else if err := c.caller.CheckAccount(q.Account, auth.Read); err != nil {
			return nil, err
		}
		all := []spinnaker.TaggedImage{}
		for _, q.Account = range accounts {
			found, err := s.Registries.Find(c, kind, q)
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
			if q.Count > 0 && len(all) >= q.Count {
				return all[:q.Count], nil
			}
		}
		return all, nil
	}
}

func (s *server) listTags(kind docker.Kind) handler {
	return func(c *call) (any, error) {
		account, repository := c.query("account"), c.query("repository")
		if account == "" || repository == "" {
			return nil, fault.New(fault.Invalid, "both account and repository are needed")
		}
		if err := c.caller.CheckAccount(account, auth.Read); err != nil {
			return nil, err
		}
		return s.Registries.Tags(c, kind, account, repository)
	}
}
