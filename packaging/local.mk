# Both packages are built from the release tarball, and land beside it.
EXTRA_DIST += packaging/debian packaging/spank-idr-torch.spec

fill_in = sed -i -e 's/[@]VERSION@/$(VERSION)/g' -e "s/[@]DATE@/$$(date -R)/" \
	-e 's/[@]SLURM_RELEASE@/$(SLURM_RELEASE)/g' \
	-e 's/[@]SLURM_NEXT_RELEASE@/$(SLURM_NEXT_RELEASE)/g' -e 's|[@]SLURM_PREFIX@|$(SLURM_PREFIX)|'
package_work = $(abs_builddir)/$(distdir).packaging

# The spec in the tarball is complete, so that "rpmbuild -ta" takes it.
dist-hook: dist-tests
	chmod u+w $(distdir)/packaging
	sed -i 's/[@]VERSION@/$(VERSION)/' $(distdir)/packaging/$(PACKAGE).spec

package-folder: dist
	@test -n '$(SLURM_RELEASE)' || { echo "packages need Slurm; drop --without-slurm"; exit 1; }
	rm -rf '$(package_work)'
	mkdir '$(package_work)'

# Headers outside /usr come from no package, so the check for one is left out.
deb: package-folder
	tar -C '$(package_work)' -xzf $(distdir).tar.gz
	cd '$(package_work)/$(distdir)' && cp -r packaging/debian . && cp LICENSE debian/copyright && \
		$(fill_in) debian/control debian/changelog debian/rules && \
		MAKEFLAGS= dpkg-buildpackage -b -us -uc $$(test '$(SLURM_PREFIX)' = /usr || echo -d)
	mv '$(package_work)'/*.deb .
	rm -rf '$(package_work)'

# Where rpm does not manage the system, it cannot see that the build's needs are met.
rpm: package-folder
	MAKEFLAGS= rpmbuild -tb $$(rpm -q rpm >/dev/null 2>&1 || echo --nodeps) \
		--define '_topdir $(package_work)' --define 'slurm_prefix $(SLURM_PREFIX)' $(distdir).tar.gz
	mv '$(package_work)'/RPMS/*/*.rpm .
	rm -rf '$(package_work)'

.PHONY: package-folder deb rpm
