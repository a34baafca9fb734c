// Package cloud logs in to EKS, GKE and AKS in place of their kubeconfig plugins.
//
// It runs no program of a kubeconfig's. An argument or a variable that has a say in
// who logs in is honoured, or refused by name. Tokens stay in memory, and logins with
// one identity share them. Errors hold no token or secret, and of what a provider
// answers only the status and the error's code.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/kube"
)

// ErrOtherProgram is for an exec entry whose program has no built-in login.
var ErrOtherProgram = errors.New("it is not a cloud's login program")

// Login gives the tokens that an exec entry's program would. Making one contacts nothing.
type Login struct {
	// Cloud is eks, gke or aks.
	Cloud string
	// Borrowed says that it starts from the service's own identity, and not from a secret in the entry.
	Borrowed bool
	// Roles are what it turns that identity into: IAM roles, a Google service account or an Entra client.
	Roles []string
	// Local is an argument or variable that only the operator may choose, such as a file or an endpoint, or "".
	Local string

	tokens *cache[string]
}

// ID is equal for logins that share their tokens. It reveals no secret.
func (l *Login) ID() string { return l.tokens.id }

// Token returns one that has not expired. Its error is a kube.ErrNoCredentials.
func (l *Login) Token(ctx context.Context) (string, error) {
	held, err := l.tokens.get(ctx)
	if err != nil {
		return "", fmt.Errorf("%w: the %s login failed: %w", kube.ErrNoCredentials, strings.ToUpper(l.Cloud), err)
	}
	return held.value, nil
}

// Refused replaces a token that a cluster has answered with a 401, if it can.
func (l *Login) Refused(ctx context.Context, token string) {
	if l.tokens.last().value == token {
		l.tokens.replace(ctx)
	}
}

// Parse returns the login that stands in for an exec entry.
func Parse(exec *clientcmdapi.ExecConfig) (*Login, error) {
	name := programName(exec.Command)
	p, known := programs[name]
	if !known {
		return nil, ErrOtherProgram
	}
	e, err := p.read(exec)
	var login *Login
	if err == nil {
		login, err = p.login(e)
	}
	if err != nil {
		return nil, fmt.Errorf("the built-in login for %s %w", name, err)
	}
	if local := e.firstName(p.local...); local != "" {
		login.Local = local
	}
	return login, nil
}
