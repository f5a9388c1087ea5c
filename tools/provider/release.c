// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The structures that libibverbs shares with providers are private, and one
 * number of that interface spans many releases. So we check the release itself.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "weir.h"

static bool weir_release_differs;

/* The file is libibverbs.so.1.MINOR.RELEASE.PATCH. Any other name passes. */
static void weir_release_check(void)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;
	unsigned int release;
	char *path = NULL;

	if (!library)
		return;
	if (!dlinfo(library, RTLD_DI_LINKMAP, &map))
		path = realpath(map->l_name, NULL);
	dlclose(library);

	if (path && sscanf(basename(path), "libibverbs.so.1.%*u.%u", &release) == 1 &&
	    release != WEIR_RDMA_CORE_RELEASE) {
		fprintf(stderr,
			"weir: this provider was built for the libibverbs of rdma-core %u, but %s is of rdma-core %u; rebuild it, with \"dpkg-reconfigure weir-provider\" or \"make tools\"\n",
			WEIR_RDMA_CORE_RELEASE, path, release);
		weir_release_differs = true;
	}
	free(path);
}

bool weir_release_matches(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, weir_release_check);
	return !weir_release_differs;
}
