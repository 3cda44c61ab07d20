package app

import "runtime/debug"

// release is also in FyneApp.toml, which the packaging reads.
const release = "0.1.0"

// Version is the release, with the commit that it was built from where that is known.
func Version() string {
	if build, known := debug.ReadBuildInfo(); known {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				return release + "+" + setting.Value[:min(len(setting.Value), 7)]
			}
		}
	}
	return release
}
