package apiv1

import "time"

// AccountState says whether an account's cluster can be used.
type AccountState string

// The states.
const (
	AccountOK AccountState = "ok"
	// AccountUnauthorized has no credentials to be had, or ones that its cluster refuses.
	AccountUnauthorized AccountState = "unauthorized"
	// AccountUnreachable has any other failure.
	AccountUnreachable AccountState = "unreachable"
	// AccountUnknown has not answered or failed yet, or not lately.
	AccountUnknown AccountState = "unknown"
)

// Account is an account and how its cluster last answered.
type Account struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	State  AccountState      `json:"state"`
	// ServerVersion and LastContact are empty if the cluster has never answered.
	ServerVersion string    `json:"serverVersion,omitempty"`
	LastContact   time.Time `json:"lastContact,omitzero"`
	// LastError is why the state is not AccountOK.
	LastError string `json:"lastError,omitempty"`
}

// AccountCheck is what came of logging in to an account's cluster just now.
type AccountCheck struct {
	Account
	// User is who the cluster takes the account for. Before Kubernetes 1.28 it is empty.
	User string `json:"user,omitempty"`
	// Namespaces are those in which rights were checked.
	Namespaces []string        `json:"namespaces"`
	Missing    []MissingRights `json:"missing"`
	// AbsentNamespaces are those of Namespaces that the cluster says it does not have.
	AbsentNamespaces []string `json:"absentNamespaces,omitempty"`
	// Notes say what else may keep a deploy from working. They do not fail the check.
	Notes []string `json:"notes,omitempty"`
}

// MissingRights are the verbs that an account lacks on one resource in one namespace.
type MissingRights struct {
	Namespace string `json:"namespace"`
	// Resource is spelled as for kubectl auth can-i: "secrets", "deployments.apps/scale".
	Resource string   `json:"resource"`
	Verbs    []string `json:"verbs"`
}

// AccountRemoval says what went with an account. Without a purge, the counts are 0.
type AccountRemoval struct {
	Name string `json:"name"`
	// Removed is false after a purge of an account that had gone already.
	Removed   bool  `json:"removed"`
	Tasks     int64 `json:"tasks"`
	Revisions int64 `json:"revisions"`
	Artifacts int64 `json:"artifacts"`
}
