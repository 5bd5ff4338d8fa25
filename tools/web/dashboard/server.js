// Without any user and password of the page's address, which fetch refuses.
const pageBase = location.origin + location.pathname;
let dataBase = pageBase;

/** Asks the server where its data is. Without a password, that is a port which changes at each start. */
export async function readConfig() {
  /** @type {{play: boolean, data: string}} */
  const config = await (await fetch(`${pageBase}config.json`)).json();
  dataBase = config.data || pageBase;
  return config;
}

/** Whether the data is served only to a browser on the server's own machine. */
export const isLocalOnly = () => dataBase !== pageBase;

/**
 * @param {string} route
 * @param {Record<string, string>} query
 */
export const dataUrl = (route, query) => `${dataBase}${route}?${new URLSearchParams(query)}`;
