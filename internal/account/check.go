package account

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// Check reports the mistakes in the accounts of cfg. The notices name those that
// may be right elsewhere, but whose credentials cannot be had on this machine. It
// runs their exec plugins and cloud logins, and contacts no cluster.
func Check(ctx context.Context, cfg *config.Config) (notices []string, err error) {
	read := newRegistry(cfg, slog.New(slog.DiscardHandler), nil).readFiles(cfg, nil)
	if err := errors.Join(read.mistakes...); err != nil {
		return nil, err
	}
	for _, missing := range read.missing {
		notices = append(notices, "the service would not start on this machine: "+missing.Error())
	}
	for _, skipped := range read.skipped {
		notices = append(notices, "the service would skip a kubeconfig context: "+skipped.Error())
	}

	plugins.setLimit(cfg.Service.Limits.ExecPlugins)
	places := make(chan struct{}, cfg.Service.Limits.ExecPlugins)
	names := slices.Sorted(maps.Keys(read.accounts))
	found := make([]string, len(names))
	var trials safe.Group
	for i, name := range names {
		c := read.accounts[name]
		if found[i] = c.warning(); found[i] != "" || c.way.plugin() == "" {
			continue
		}
		places <- struct{}{}
		trials.Go(func() error {
			defer func() { <-places }()
			ctx, cancel := context.WithTimeout(ctx, time.Duration(cfg.Service.Clusters.RequestTimeout))
			defer cancel()
			if err := c.way.tryPlugin(ctx); err != nil {
				found[i] = fmt.Sprintf("account %s: %v", name, err)
			}
			return nil
		})
	}
	err = trials.Wait()
	return append(notices, slices.DeleteFunc(found, func(text string) bool { return text == "" })...), err
}

// warning returns what is doubtful about an account that can be loaded, or "". It runs nothing.
func (c configured) warning() string {
	if c.way.unasked {
		return fallBackWarning(c.def.Name)
	}
	if c.way.plugin() != "" && c.way.login() == nil {
		if err := missingPlugin(c.way.user.Exec); err != nil {
			return fmt.Sprintf("account %s: %v", c.def.Name, err)
		}
	}
	return ""
}
