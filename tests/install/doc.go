// Package install tests the packages: each is installed outside the checkout,
// and must take back a detached child there. `make test-install` runs it, with
// the hosts that .ci/setup/dist.sh installs.
package install
