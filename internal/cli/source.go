package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clouddriver/clouddriver/internal/cli/manifestfile"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// accountMark stands for the account's name in a path.
const accountMark = "{account}"

// source is what deploy and plan are both told: which files go where.
type source struct {
	cmd                             *remote
	choice                          *accountChoice
	readOptions                     func() (apiv1.DeployOptions, error)
	paths, images                   []string
	application, namespace, release string
	recursive                       bool

	// These are filled by load. Options are those that flags set.
	options  apiv1.DeployOptions
	defaults map[string]apiv1.DeployOptions
	files    map[string][]manifestfile.Document
}

func sourceFlags(cmd *remote) *source {
	s, flags := &source{cmd: cmd}, cmd.Flags()
	flags.StringArrayVarP(&s.paths, "filename", "f", nil,
		"a YAML or JSON `file`, a folder of them, or - for stdin; "+accountMark+" is each account's name; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	flags.BoolVarP(&s.recursive, "recursive", "R", false, "read the .yaml, .yml and .json files of subfolders too")
	flags.StringArrayVar(&s.images, "image", nil,
		"bind this `image`, with its tag or digest, where a container names it; may be repeated")
	cmd.complete("image", cobra.NoFileCompletions)
	cmd.lastWinsFlag(&s.application, "app", "", "the Spinnaker `application` that the objects belong to")
	cmd.lastWinsFlag(&s.namespace, "namespace", "n", "put every object in this `namespace`, whatever its manifest says")
	cmd.textFlag(&s.release, "release", "", "a `label` for this release in the history, such as 24.3")
	s.readOptions = optionFlags(cmd, "the account's, else true", "the account's, else auto")
	s.choice = requireAccounts(cmd, "an `account` to deploy to")
	cmd.require("filename", "app")
	return s
}

// load reads every account's manifests, and returns the deploy of them.
func (s *source) load(ctx context.Context, c *client.Client) (w work, err error) {
	for _, image := range s.images {
		if refs.ImageName(image) == image {
			return w, usageError("--image %s has no tag or digest", image)
		}
	}
	if s.options, err = s.readOptions(); err != nil {
		return w, err
	}
	s.options.Release = s.release
	s.files = map[string][]manifestfile.Document{}
	s.defaults = map[string]apiv1.DeployOptions{}
	if err := s.read(ctx, slices.DeleteFunc(slices.Clone(s.paths), isOverlay)); err != nil {
		return w, err
	}
	accounts, err := s.choice.resolve(ctx, c)
	if err != nil {
		return w, err
	}
	for _, account := range accounts {
		if err := s.loadAccount(ctx, account); err != nil {
			return w, err
		}
	}
	return work{
		accounts: namesOf(accounts), kind: deploys, undone: "Not deployed to", resumable: true,
		order: s.order, identity: s.identity, explain: s.locate,
	}, nil
}

func isOverlay(path string) bool { return strings.Contains(path, accountMark) }

func (s *source) loadAccount(ctx context.Context, account spinnaker.Credentials) error {
	s.defaults[account.Name] = account.Deploy
	if prune := s.options.Prune; prune != nil && *prune && cmp.Or(s.options.ApplySet, account.Deploy.ApplySet) == "" {
		return usageError("--prune needs --apply-set, which names the objects that it may delete")
	}
	// The name comes from the service, which must not choose among our files.
	plain := filepath.IsLocal(account.Name) && filepath.Clean(account.Name) == account.Name && account.Name != "."
	if slices.ContainsFunc(s.paths, isOverlay) && (!plain || account.Name == "-") {
		return usageError("the name of account %q cannot stand for %s in a path", account.Name, accountMark)
	}
	return s.read(ctx, s.pathsFor(account.Name))
}

func (s *source) pathsFor(account string) (paths []string) {
	for _, path := range s.paths {
		paths = append(paths, strings.ReplaceAll(path, accountMark, account))
	}
	return paths
}

// read loads those of the paths that it has not loaded before.
func (s *source) read(ctx context.Context, paths []string) error {
	loaded := make(chan error, 1)
	load := func() (err error) {
		for _, path := range paths {
			if s.files[path] != nil {
				continue
			}
			if s.files[path], err = manifestfile.Load([]string{path}, s.recursive, s.cmd.InOrStdin()); err != nil {
				return err
			}
		}
		return nil
	}
	// A read of stdin cannot be cancelled, and Ctrl-C must still end the command.
	safe.Go(func() { loaded <- safe.Call(load) })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-loaded:
		if err != nil {
			return exitError{exitUsage, err}
		}
		return nil
	}
}

func (s *source) documents(account string) (documents []manifestfile.Document) {
	for _, path := range s.pathsFor(account) {
		documents = append(documents, s.files[path]...)
	}
	return documents
}

func (s *source) request(account string) client.DeployRequest {
	req := client.DeployRequest{Account: account, Application: s.application, Namespace: s.namespace, Options: s.options}
	for _, document := range s.documents(account) {
		req.Manifests = append(req.Manifests, document.Content)
	}
	for _, image := range s.images {
		artifact := spinnaker.Artifact{Type: string(refs.Image), Name: refs.ImageName(image), Reference: image}
		req.RequiredArtifacts = append(req.RequiredArtifacts, artifact)
	}
	return req
}

func (s *source) order(_ context.Context, account string, _ *apiv1.Task) (order, error) {
	req := s.request(account)
	req.Options = withDefaults(req.Options, s.defaults[account])
	title := strings.TrimSpace("deploying " + s.application + " " + s.release)
	return order{op: req.Operation(), title: title, release: s.release}, nil
}

// identity covers the request, as Orca's ids do, so that other manifests under an
// old id are deployed and not taken for done. It leaves out defaults, which may
// change between two runs of one command line.
func (s *source) identity(account, id string) any {
	req := s.request(account)
	req.RequestID = id
	return req
}

var manifestIndex = regexp.MustCompile(`^deployManifest\.manifests\[(\d+)\][.: ]*`)

// locate names the file and the line where the service's refusal has only a
// manifest's place in the request.
func (s *source) locate(account string, err error) error {
	refusal, ok := errors.AsType[*spinnaker.Error](err)
	if !ok {
		return err
	}
	if at := manifestIndex.FindStringSubmatch(refusal.Message); at != nil {
		documents := s.documents(account)
		if i, _ := strconv.Atoi(at[1]); i < len(documents) {
			return exitError{exitUsage, fmt.Errorf("%s: %s", documents[i].Origin, refusal.Message[len(at[0]):])}
		}
	}
	return err
}
