# Both packages are built from the release tarball, and land beside it.
EXTRA_DIST += packaging/debian packaging/spank-idr-torch.spec

fill_in = sed -i -e 's/[@]VERSION@/$(VERSION)/g' -e "s/[@]DATE@/$$(date -R)/" \
	-e 's/[@]SLURM_RELEASE@/$(SLURM_RELEASE)/g' \
	-e 's/[@]SLURM_NEXT_RELEASE@/$(SLURM_NEXT_RELEASE)/g'
package_work = $(abs_builddir)/$(distdir).packaging

unpack-dist: dist
	@test -n '$(SLURM_RELEASE)' || { echo "packages need Slurm; drop --without-slurm"; exit 1; }
	rm -rf '$(package_work)'
	mkdir '$(package_work)'
	tar -C '$(package_work)' -xzf $(distdir).tar.gz

deb: unpack-dist
	cd '$(package_work)/$(distdir)' && cp -r packaging/debian . && cp LICENSE debian/copyright && \
		$(fill_in) debian/control debian/changelog && MAKEFLAGS= dpkg-buildpackage -b -us -uc
	mv '$(package_work)'/*.deb .
	rm -rf '$(package_work)'

# Where rpm does not manage the system, it cannot see that the build's needs are met.
rpm: unpack-dist
	$(fill_in) '$(package_work)/$(distdir)/packaging/$(PACKAGE).spec'
	MAKEFLAGS= rpmbuild -bb $$(rpm -q rpm >/dev/null 2>&1 || echo --nodeps) \
		--define '_topdir $(package_work)' --define '_sourcedir $(abs_builddir)' \
		'$(package_work)/$(distdir)/packaging/$(PACKAGE).spec'
	mv '$(package_work)'/RPMS/*/*.rpm .
	rm -rf '$(package_work)'

.PHONY: unpack-dist deb rpm
