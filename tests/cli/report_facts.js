// SPDX-License-Identifier: MIT
// Appended to a copy of a report: replaces the page with what the browser made of it, as JSON.
addEventListener("load", () => {
	const all = (selector) => [...document.querySelectorAll(selector)];
	const texts = (selector) => all(selector).map((element) => element.textContent.trim());
	const facts = {
		title: document.title,
		sections: texts("h2"),
		findings: texts("li"),
		captions: texts("caption, figcaption"),
		text: document.body.innerText,
		tags: [...new Set(all("*").map((element) => element.localName))].sort(),
		attributes: [...new Set(all("*").flatMap((element) => element.getAttributeNames()))],
		scripts: all("script").length - 1,
		dead_links: all("a").filter((link) => !document.querySelector(link.hash)).length,
		overflows: document.documentElement.scrollWidth > innerWidth,
		maps: all("svg.heat").map((map) => {
			const cells = [...map.querySelectorAll("rect:has(title)")];

			return {
				cells: cells.map((cell) => cell.textContent),
				cell_pixels: cells[0].getBoundingClientRect().width,
				colours: new Set(cells.map((cell) => getComputedStyle(cell).fill)).size,
			};
		}),
		suspects: texts("svg.fabric .suspect"),
		cables: texts("svg.fabric .cable:not(.idle)"),
	};

	document.body.textContent = "FACTS " + encodeURIComponent(JSON.stringify(facts)) + " ";
});
