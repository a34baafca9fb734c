// Package app builds the service from its settings, runs it and stops it. It is
// the only package that knows every other.
package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/buildinfo"
	"github.com/clouddriver/clouddriver/internal/change/applyset"
	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/change/deploy"
	"github.com/clouddriver/clouddriver/internal/change/dispatch"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/operation"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/hold"
	"github.com/clouddriver/clouddriver/internal/httpapi"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/metrics"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/read/orca"
	"github.com/clouddriver/clouddriver/internal/replica"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/source"
	"github.com/clouddriver/clouddriver/internal/source/docker"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// App is a service that is ready to run.
type App struct {
	parts  httpapi.Options
	server *server
	// ownIndex is set if the index is not in the service's database.
	ownIndex *store.Store
	// background holds what runs until the service stops.
	background []func(context.Context)
}

// New opens the listener and the database. It contacts no cluster. Reload
// reads the settings afresh, and may be nil if they never change.
func New(
	ctx context.Context, cfg *config.Config, reload func(context.Context) (*config.Config, error), log *slog.Logger,
) (*App, error) {
	for _, notice := range cfg.Notices {
		log.Warn(notice)
	}
	a := &App{parts: httpapi.Options{Config: cfg, Log: log, Build: buildinfo.Get()}}
	p := &a.parts
	p.Metrics = metrics.New(p.Build)
	if err := errors.Join(a.wireAuth(), a.wireReader(), a.wireSources()); err != nil {
		return nil, err
	}
	var err error
	if a.server, err = startServer(cfg.Service, log); err != nil {
		return nil, err
	}
	p.OnLoopback = a.server.onLoopback()
	if err := a.wireStored(ctx, reload); err != nil {
		a.server.stop(time.Now())
		return nil, err
	}
	a.server.use(httpapi.New(a.parts))
	return a, nil
}

// wireStored opens the database, and builds all that needs it.
func (a *App) wireStored(ctx context.Context, reload func(context.Context) (*config.Config, error)) (err error) {
	p, cfg := &a.parts, a.parts.Config
	open := store.Open
	if cfg.Service.ReadOnly {
		p.Log.Warn("this service is read-only: it answers reads and plans, and refuses every operation")
		open = store.OpenReadOnly
	}
	p.Store, err = open(ctx, store.Options{
		URL: cfg.Service.Database, MigrationURL: cfg.Service.MigrationDatabase, Log: p.Log,
		EncryptionKey: cfg.Service.EncryptionKey, PreviousEncryptionKey: cfg.Service.PreviousEncryptionKey,
	})
	if err != nil {
		return err
	}
	p.Build.SchemaVersion = p.Store.SchemaVersion()
	if err := a.wireAccounts(ctx, reload); err != nil {
		return errors.Join(err, p.Store.Close())
	}
	a.wireTasks()
	roster := replica.NewRoster(p.Store, p.Log)
	a.whileWritable(roster.Run)
	a.wireHolds(roster)
	p.History = &history.Reader{
		Store: p.Store, Accounts: p.Accounts, Live: p.Live, Settings: cfg.Service.Revisions, Place: roster.Place, Log: p.Log,
	}
	a.whileWritable(p.History.Run)
	if err := a.wireIndex(ctx); err != nil {
		return errors.Join(err, p.Store.Close())
	}
	a.wireScreens()
	return nil
}

// whileWritable adds background work that a read-only service must not do.
func (a *App) whileWritable(run func(context.Context)) {
	if !a.parts.Config.Service.ReadOnly {
		a.background = append(a.background, run)
	}
}

func (a *App) wireHolds(roster *replica.Roster) {
	p := &a.parts
	p.Holds = &hold.Budget{Total: p.Config.Service.Limits.OrcaHolds, Place: roster.Place}
	p.Metrics.Gauge("orca_holds", "Replies that this replica is keeping back unasked.", p.Holds.Held)
	p.Metrics.Gauge("orca_holds_allowed", "This replica's share of limits.orcaHolds.", p.Holds.Share)
	p.Waits = orca.NewWaits(p.Live, p.Holds)
}

// Check reports the mistakes in issuers, mappings, stability rules and artifact accounts
// that would stop New, without opening anything.
func Check(cfg *config.Config) error {
	a := &App{parts: httpapi.Options{Config: cfg, Log: slog.New(slog.DiscardHandler)}}
	return errors.Join(a.wireAuth(), a.wireReader(), a.wireSources())
}

func (a *App) wireReader() error {
	cfg := a.parts.Config
	var mappings []refs.Mapping
	for i, raw := range cfg.Service.Mappings {
		mapping, err := refs.ParseMapping(raw)
		if err != nil {
			return fmt.Errorf("clouddriver.mappings[%d]: %w", i, err)
		}
		mappings = append(mappings, mapping)
	}
	table, err := refs.NewTable(mappings...)
	if err != nil {
		return fmt.Errorf("clouddriver.mappings: %w", err)
	}
	rules, err := stabilityRules(cfg.Service)
	a.parts.Live = &orca.Reader{Table: table, Health: rules, DetailedPodStatus: cfg.Kubernetes.Jobs.DetailedPodStatus}
	return err
}

func stabilityRules(cfg config.Service) (*health.Rules, error) {
	rules := make([]health.Rule, len(cfg.Stability))
	for i, raw := range cfg.Stability {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&rules[i]); err != nil {
			return nil, fmt.Errorf("clouddriver.stability[%d]: %w", i, err)
		}
	}
	if path := cfg.CustomKindsFile; path != "" {
		content, err := textfile.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read the custom kinds file: %w", err)
		}
		more, err := health.ParseCustomKinds(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		rules = append(rules, more...)
	}
	return health.NewRules(rules...)
}

func (a *App) wireSources() (err error) {
	p, cfg := &a.parts, a.parts.Config
	if p.Registries, err = docker.New(cfg.DockerRegistry, p.Log); err != nil {
		return err
	}
	opts := source.Options{
		Artifacts: cfg.Artifacts, Jenkins: cfg.Jenkins, Registries: p.Registries,
		MaxBytes: cfg.Service.Limits.ArtifactBytes, Log: p.Log,
	}
	if cfg.Services.Front50.Enabled {
		opts.Front50URL = cfg.Services.Front50.BaseURL
		opts.Front50UseProxy = cfg.Services.Front50.UseProxy
	}
	p.Sources, err = source.New(opts)
	return err
}

func (a *App) wireTasks() {
	p, cfg := &a.parts, a.parts.Config
	users := &usage.Scanner{Table: p.Live.Table, Store: p.Store}
	source := &facts.Source{Store: p.Store, Usage: users, Unlabelled: !cfg.Kubernetes.V2.ApplyAppLabels}
	executor := &execute.Executor{Source: source, Accounts: p.Accounts, Rehearse: !cfg.Service.Apply.DangerouslySkipRehearsal}
	binding := bind.Policy{Table: p.Live.Table, KeepTags: cfg.Kubernetes.ArtifactBinding.DockerImage == config.MatchNameOnly}
	cleaner := &cleanup.Cleaner{Source: source}
	operator := &operation.Operator{Binding: binding, Usage: users}
	deployer := &deploy.Deployer{
		Executor: executor, Binding: binding, Reuse: cfg.Service.Versioning.Reuse,
		Health: p.Live.Health, Watcher: p.Live, Sets: applyset.Sets{Cleaner: cleaner}, Disable: operator.Disable,
	}
	if cfg.Kubernetes.V2.ApplyAppLabels {
		deployer.ManagedBy = strings.TrimSuffix("spinnaker-"+cfg.Kubernetes.V2.ManagedBySuffix, "-")
	}
	p.Dispatcher = &dispatch.Dispatcher{
		Accounts: p.Accounts, Executor: executor, Deployer: deployer, Health: p.Live.Health,
		Cleaner: cleaner, Operator: operator,
	}
	// In a pod this is the pod's name, which is what Orca's recovery looks up.
	owner, _ := os.Hostname()
	p.Queue = task.New(task.Options{
		Store: p.Store, Prepare: p.Dispatcher.Prepare, Owner: owner,
		Knows: func(name string) bool {
			_, err := p.Accounts.Get(name)
			return err == nil
		},
		Tasks: cfg.Service.Tasks, Limits: cfg.Service.Limits, Metrics: p.Metrics, Log: p.Log,
	})
	// A queue that does not run still reads tasks. It takes over and purges none.
	a.whileWritable(p.Queue.Run)
}

// Addr returns the address that the service listens on.
func (a *App) Addr() string { return a.server.listener.Addr().String() }

// Run serves until ctx ends. It returns once requests have been answered and
// tasks have ended or been handed over.
func (a *App) Run(ctx context.Context) error {
	p := a.parts
	ctx, stop := context.WithCancel(ctx)
	var running safe.Group
	for _, run := range a.background {
		running.Start(func() { safe.Keep(ctx, run) })
	}
	p.Log.Info("listening", "address", a.Addr(), "accounts", len(p.Accounts.All()), "version", p.Build.Version)
	var err error
	select {
	case <-ctx.Done():
	case err = <-a.server.ended:
	}

	p.Log.Info("stopping")
	deadline := time.Now().Add(time.Duration(p.Config.Service.Tasks.Drain))
	stop()
	err = errors.Join(err, running.Wait())
	a.server.stop(deadline)
	p.Registries.Close()
	if a.ownIndex != nil {
		err = errors.Join(err, a.ownIndex.Close())
	}
	return errors.Join(err, p.Store.Close())
}
