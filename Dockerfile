FROM node:24-slim AS source
WORKDIR /app
COPY . .
# This builds dist/ too.
RUN npm ci --include=dev --no-audit --no-fund

FROM source AS pruned
# Nothing can be installed into the image later, so it keeps the payment channels' SDKs.
RUN npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
  && npm pkg set 'dependencies.alipay-sdk=*' 'dependencies.stripe=*'
# Without --omit=optional, a dependency's optional peer would keep the compiler.
RUN npm prune --omit=dev --omit=optional --ignore-scripts --no-audit --no-fund

FROM node:24-slim
COPY --from=pruned /app/package.json /app/LICENSE /app/
COPY --from=pruned /app/node_modules /app/node_modules
COPY --from=pruned /app/dist /app/dist
RUN ln -s /app/dist/src/app/cli/main.js /usr/local/bin/order-timeout
ENV NODE_ENV=production
# Mount or copy order-timeout.yaml here.
WORKDIR /config
# The user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 3900
# Not /healthz: Swarm and others replace an unhealthy container, which does not bring MySQL back.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.CONSOLE_PORT || 3900}/livez`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["order-timeout"]
CMD ["worker"]
