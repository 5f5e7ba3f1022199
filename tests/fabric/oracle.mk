# SPDX-License-Identifier: MIT

.PHONY: fabric-oracle

fabric-oracle: build/bin/vernierctl ## Compare "fabric check" with ibdmchk under ten routing engines
	$(Q)tests/fabric/oracle_all.sh
