package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var goDatabaseVariables = []string{"DB_HOST", "DB_NAME", "DB_USER", "DB_PASS"}

// database takes the first that is given of our own setting, go-clouddriver's
// variables and Spinnaker's connection pool.
func (l *loader) database() {
	var set, unset []string
	for _, name := range goDatabaseVariables {
		if l.env.values[name] != "" {
			set = append(set, name)
		} else {
			unset = append(unset, name)
		}
	}
	if l.overruled("clouddriver.database", "sql") {
		if len(set) > 0 {
			l.notices = append(l.notices, strings.Join(set, ", ")+": ignored, because clouddriver.database is set")
		}
		return
	}
	service := &l.config.Service
	database, migration := l.sqlSettings()
	// Spinnaker's users choose these names for placeholders too.
	placeholders := database != "" && slices.ContainsFunc(set, func(name string) bool { return l.env.asked[name] })
	switch {
	case len(unset) == 0 && !placeholders:
		if database != "" {
			l.notice(l.root.at("sql"), "ignored, because %s are set", strings.Join(set, ", "))
		}
		env := l.env.values
		user := url.UserPassword(env["DB_USER"], env["DB_PASS"])
		u := url.URL{Scheme: "mysql", User: user, Host: env["DB_HOST"], Path: "/" + env["DB_NAME"]}
		service.Database = u.String()
	case database != "":
		service.Database, service.MigrationDatabase = database, cmp.Or(service.MigrationDatabase, migration)
	case len(set) > 0:
		l.errs = append(l.errs, fmt.Errorf("%s: not set, though MySQL needs all of %s",
			strings.Join(unset, ", "), strings.Join(goDatabaseVariables, ", ")))
	}
}

func (l *loader) sqlSettings() (database, migration string) {
	sql := l.root.at("sql")
	pools, migrator := sql.child("connectionPools"), sql.child("migration")
	pool := l.defaultPool(sql)
	enabled := read[bool](&l.binder, sql.child("enabled"))
	switch {
	case !enabled && sql.child("enabled").given():
		if mentionsLogin(pool) {
			l.notice(pool, "ignored, because sql.enabled is false")
		}
		sql.markHandled()
		return "", ""
	case !enabled && !pools.written() && !mentionsLogin(pool) && !mentionsLogin(migrator):
		return "", ""
	}
	if mentionsLogin(migrator) {
		migration = l.mysqlURL(migrator, "clouddriver.migrationDatabase")
	}
	return l.mysqlURL(l.writingPool(pool, pools.child("tasks")), "clouddriver.database"), migration
}

// defaultPool is the pool that says so, or the only one, or the older single pool.
func (l *loader) defaultPool(sql key) key {
	pools := sql.child("connectionPools")
	pool, names := pools.child("default"), pools.names()
	for _, name := range names {
		if read[bool](&l.binder, pools.child(name).child("default")) || len(names) == 1 {
			pool = pools.child(name)
		}
	}
	if older := sql.child("connectionPool"); !mentionsLogin(pool) && mentionsLogin(older) {
		return older
	}
	return pool
}

// writingPool prefers the pool that Java writes tasks through, if that is the same
// database on another server: the default pool may then be a read-only replica.
func (l *loader) writingPool(pool, tasks key) key {
	if !tasks.child("jdbcUrl").given() {
		return pool
	}
	place := func(k key) *url.URL {
		u, _, _ := fromJDBC(strings.TrimSpace(l.text(k.child("jdbcUrl"))), "", "")
		return u
	}
	switch usual, writing := place(pool), place(tasks); {
	case usual == nil || writing == nil:
		return pool
	case usual.Path != writing.Path:
		l.notice(tasks, "ignored, because it names another database than the default pool; set clouddriver.database to use it")
	case usual.Host != writing.Host:
		l.notice(tasks, "is used in place of the default pool, which may be a read-only replica; "+
			"set clouddriver.database to choose")
		pool.markHandled()
		return tasks
	}
	tasks.markHandled()
	return pool
}

func mentionsLogin(k key) bool {
	return k.child("jdbcUrl").given() || k.child("user").given() || k.child("password").given()
}

// mysqlURL returns the URL for a jdbcUrl, a user and a password.
func (l *loader) mysqlURL(k key, becomes string) string {
	failures := l.failures
	var texts []string
	for _, name := range []string{"jdbcUrl", "user", "password"} {
		value := l.value(k.child(name))
		if value.unresolved {
			l.fail(k.child(name), "has a placeholder that nothing sets")
		}
		// A password is masked in any case.
		if value.secret && name != "password" {
			l.secrets[becomes] = true
		}
		texts = append(texts, value.text)
	}
	if l.failures > failures {
		return ""
	}
	if texts[0] == "" {
		l.fail(k, "has no jdbcUrl; to run on SQLite, set sql.enabled to false")
		return ""
	}
	u, notices, err := fromJDBC(strings.TrimSpace(texts[0]), texts[1], texts[2])
	if err != nil {
		l.fail(k.child("jdbcUrl"), "%w", err)
		return ""
	}
	if u.User.Username() == "" {
		l.fail(k, "has no user")
	}
	for _, notice := range notices {
		l.notice(k.child("jdbcUrl"), "%s", notice)
	}
	return u.String()
}

var jdbcPrefix = regexp.MustCompile(`^jdbc:(?:aws-wrapper:)?(mysql|mariadb):(?:aurora:|aws:)?//`)

// fromJDBC never repeats the URL in an error, since it may hold a password.
func fromJDBC(jdbc, user, password string) (u *url.URL, notices []string, err error) {
	prefix := jdbcPrefix.FindStringSubmatch(jdbc)
	if prefix == nil {
		return nil, nil, errors.New("only MySQL and MariaDB are supported, as in jdbc:mysql://host:3306/name")
	}
	u, err = url.Parse("mysql://" + jdbc[len(prefix[0]):])
	if err != nil || strings.ContainsAny(u.Host, ",()") {
		return nil, nil, errors.New("expected one host, as in jdbc:mysql://host:3306/name")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, nil, errors.New("its parameters are malformed")
	}
	params := jdbcParameters{}
	for name, values := range query {
		params[strings.ToLower(name)] = jdbcParameter{name, values[len(values)-1]}
	}
	for _, name := range []string{"socketFactory", "clientCertificateKeyStoreUrl", "keyStore"} {
		if params.take(name) != "" {
			return nil, nil, fmt.Errorf("its parameter %s is not supported; connect through a local proxy instead", name)
		}
	}
	if u.Hostname() == "" || strings.Trim(u.Path, "/") == "" {
		return nil, nil, errors.New("expected a host and a database, as in jdbc:mysql://host:3306/name")
	}
	inURL, _ := u.User.Password()
	user = cmp.Or(user, params.take("user"), u.User.Username())
	if password = cmp.Or(password, params.take("password"), inURL); password == "" {
		u.User = url.User(user)
	} else {
		u.User = url.UserPassword(user, password)
	}
	u.RawQuery, notices, err = params.translate(prefix[1] == "mariadb")
	return u, notices, err
}

// jdbcParameters holds each parameter under its name in lower case.
type jdbcParameters map[string]jdbcParameter

type jdbcParameter struct{ spelling, value string }

// take removes a parameter and returns its value, so that those left are the unused ones.
func (p jdbcParameters) take(name string) string {
	name = strings.ToLower(name)
	value := p[name].value
	delete(p, name)
	return value
}

// tlsModes maps both Java drivers' sslMode to go-sql-driver's tls.
var tlsModes = map[string]string{
	"disabled": "false", "disable": "false", "preferred": "preferred", "required": "skip-verify", "trust": "skip-verify",
	"verifyca": "true", "verifyidentity": "true", "verifyfull": "true",
}

// translate returns go-sql-driver's parameters for TLS and timeouts.
func (p jdbcParameters) translate(mariaDB bool) (query string, notices []string, err error) {
	mode := canonical(cmp.Or(p.take("sslMode"), p.olderMode(mariaDB)))
	if tlsModes[mode] == "" {
		return "", nil, errors.New("its sslMode is not one of DISABLED, PREFERRED, REQUIRED, VERIFY_CA, VERIFY_IDENTITY")
	}
	if mode == "verifyca" {
		notices = append(notices, "the server's host name is verified as well as its certificate")
	}
	if cmp.Or(p.take("trustCertificateKeyStoreUrl"), p.take("trustStore"), p.take("serverSslCert")) != "" {
		notices = append(notices, "its trust store is not read; put the authority's PEM file in a folder that SSL_CERT_DIR names")
	}
	values := url.Values{"tls": {tlsModes[mode]}}
	for theirs, ours := range map[string]string{"connectTimeout": "timeout", "socketTimeout": "readTimeout"} {
		if millis, err := parseInt(p.take(theirs)); err == nil && millis > 0 {
			values.Set(ours, fmt.Sprintf("%dms", millis))
		}
	}
	// The Go driver does all of this unasked.
	for _, name := range []string{"useUnicode", "characterEncoding", "allowPublicKeyRetrieval", "autoReconnect"} {
		p.take(name)
	}
	var ignored []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		ignored = append(ignored, p[name].spelling)
	}
	if len(ignored) > 0 {
		notices = append(notices, "these parameters have no effect here: "+strings.Join(ignored, ", "))
	}
	return values.Encode(), notices, nil
}

// olderMode reads the switches that sslMode replaced.
func (p jdbcParameters) olderMode(mariaDB bool) string {
	on := func(text string) bool { return strings.EqualFold(text, "true") || strings.EqualFold(text, "yes") }
	use, require := p.take("useSSL"), on(p.take("requireSSL"))
	verify, trust := on(p.take("verifyServerCertificate")), on(p.take("trustServerCertificate"))
	switch {
	case use != "" && !on(use):
		return "disabled"
	case verify:
		return "verifyca"
	case mariaDB && on(use) && !trust:
		return "verifyfull"
	case require, mariaDB && on(use):
		return "required"
	}
	return "preferred"
}
