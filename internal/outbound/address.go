package outbound

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

var (
	// Linux connects 0.0.0.0 to the machine itself.
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")

	// metadataServices are those that sit outside the link-local ranges: AWS's
	// and Google's over IPv6, Alibaba's, and Azure's wire server.
	metadataServices = []netip.Prefix{
		netip.MustParsePrefix("fd00:ec2::/32"),
		netip.MustParsePrefix("fd20:ce::254/128"),
		netip.MustParsePrefix("100.100.100.200/32"),
		netip.MustParsePrefix("168.63.129.16/32"),
	}

	// carriers are the IPv6 ranges whose addresses stand for the IPv4 address
	// that follows the prefix: NAT64, 6to4 and the old compatible form.
	carriers = []netip.Prefix{
		netip.MustParsePrefix("64:ff9b::/96"),
		netip.MustParsePrefix("2002::/16"),
		netip.MustParsePrefix("::/96"),
	}
)

// forms returns addr, and the IPv4 address that it carries, if any.
func forms(addr netip.Addr) []netip.Addr {
	addr = addr.WithZone("").Unmap()
	for _, carrier := range carriers {
		if carrier.Contains(addr) {
			carried := addr.AsSlice()[carrier.Bits()/8:]
			return []netip.Addr{addr, netip.AddrFrom4([4]byte(carried))}
		}
	}
	return []netip.Addr{addr}
}

func isLocalhost(addr netip.Addr) bool {
	return addr.IsLoopback() || addr.IsUnspecified() || thisNetwork.Contains(addr)
}

func isLinkLocal(addr netip.Addr) bool {
	return addr.IsLinkLocalUnicast() || addr.IsLinkLocalMulticast() || inAny(addr, metadataServices)
}

func inAny(addr netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// parseRange reads a CIDR range, or one address as a range of one.
func parseRange(text string) (netip.Prefix, error) {
	if !strings.Contains(text, "/") {
		addr, err := netip.ParseAddr(text)
		return netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()), err
	}
	p, err := netip.ParsePrefix(text)
	// Addresses are compared unmapped, so a mapped range would match nothing.
	if mappedBits := 96; p.Addr().Is4In6() && p.Bits() >= mappedBits {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-mappedBits)
	}
	return p, err
}

// ownAddresses is asked on every dial, as interfaces come and go.
func ownAddresses() ([]netip.Addr, error) {
	interfaces, err := net.InterfaceAddrs()
	var own []netip.Addr
	for _, i := range interfaces {
		if p, err := netip.ParsePrefix(i.String()); err == nil {
			own = append(own, p.Addr().Unmap())
		}
	}
	return own, err
}
