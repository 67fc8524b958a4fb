// SPDX-License-Identifier: GPL-2.0-only
/* The key and certificate have the formats of DKMS's, so that one enrolment serves for both. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "efi.h"
#include "signing.h"

#define SHIM_GUID "605dab50-e046-4300-abb6-3dd810dd8b23"

const char signing_explanation[] =
	"Secure Boot is on, so cloister.efi and the driver must be signed with a key that this\n"
	"machine trusts. DKMS has made a key and signs the driver with it. To use it for both:\n"
	"\n"
	"    ln -s /var/lib/dkms/mok.key " SIGNING_KEY "\n"
	"    ln -s /var/lib/dkms/mok.pub " SIGNING_CERTIFICATE "\n"
	"    mokutil --import " SIGNING_CERTIFICATE "\n"
	"    reboot\n"
	"\n"
	"As the machine starts, press a key at its console, choose \"Enroll MOK\" and give the\n"
	"password that mokutil asked for. Then run \"cloister install\" again.\n";

/* The firmware's keys, and shim's. */
static const char *const key_lists[] = {
	EFI_VARIABLES "/db-d719b2cb-3d3a-4596-a3bc-dad00e67656f",
	EFI_VARIABLES "/MokListRT-" SHIM_GUID,
	"/sys/firmware/efi/mok-variables/MokListRT",
};

bool signing_has_key(void)
{
	return path_exists(SIGNING_KEY) && path_exists(SIGNING_CERTIFICATE);
}

static bool is_enrolled(void)
{
	struct buffer certificate = { 0 }, list = { 0 };
	bool found = false;

	file_load(SIGNING_CERTIFICATE, &certificate);
	for (size_t i = 0; i < ARRAY_SIZE(key_lists) && certificate.size && !found; i++)
		found = file_load(key_lists[i], &list) &&
			memmem(buffer_string(&list), list.size, certificate.data, certificate.size);
	buffer_free(&list);
	buffer_free(&certificate);
	return found;
}

bool signing_check(struct error *error)
{
	if (!signing_has_key())
		return fail(error,
			    "Secure Boot is on, and there is no %s to sign cloister.efi with",
			    path_exists(SIGNING_KEY) ? SIGNING_CERTIFICATE : SIGNING_KEY);
	if (!is_enrolled())
		return fail(error,
			    "Secure Boot is on, and %s is not enrolled, or is not in DER format",
			    SIGNING_CERTIFICATE);
	return true;
}

/* The programs inherit the two files, and open them by name. */
static bool sign_through(const char *path, int certificate, int output, struct buffer *signed_image,
			 struct error *error)
{
	struct path pem = path_format("/proc/self/fd/%d", certificate);
	struct path result = path_format("/proc/self/fd/%d", output);

	if (!RUN("openssl", error, "openssl", "x509", "-inform", "DER", "-in", SIGNING_CERTIFICATE,
		 "-out", pem.text) ||
	    !RUN("sbsigntool", error, "sbsign", "--key", SIGNING_KEY, "--cert", pem.text,
		 "--output", result.text, path))
		return false;
	if (!file_load(result.text, signed_image) || !signed_image->size)
		return fail(error, "sbsign wrote nothing");
	return true;
}

bool signing_sign(const char *path, struct buffer *signed_image, struct error *error)
{
	int certificate = memfd_create("certificate", 0), output = memfd_create("signed", 0);
	bool done = certificate < 0 || output < 0
			    ? fail(error, "%s", strerror(errno))
			    : sign_through(path, certificate, output, signed_image, error);

	close(certificate);
	close(output);
	return done || fail_in(error, "cannot sign cloister.efi");
}
