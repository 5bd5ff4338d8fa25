openapi: 3.1.0
info:
  title: areamesh
  version: "1"
  description: |
    The session service's HTTP routes. Players use those tagged `login`, which docs/login.md explains. The game's backend uses
    those tagged `backend`, which have a listener of their own, and which docs/backend.md explains.
    Later releases may add fields to answers, and codes to refusals.
servers:
  - {url: "http://127.0.0.1:27022", description: AREAMESH_LOGIN_LISTEN}
tags:
  - {name: login, description: For players.}
  - {name: backend, description: "For the game's backend. After 429, 503 or no answer, send the same request again."}

paths:
  /v1/login:
    post:
      operationId: login
      tags: [login]
      summary: Start a session, in place of any that the account has.
      security: [{jwt: []}, {}]
      requestBody: {$ref: "#/components/requestBodies/Login"}
      responses:
        "200": {$ref: "#/components/responses/Admission"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Replaced"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/NoRoom"}

  /v1/resume:
    post:
      operationId: resume
      tags: [login]
      summary: Get a new connect token for a session that has begun.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [resumeToken]
              properties:
                resumeToken: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Admission"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Replaced"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/levels/{digest}:
    get:
      operationId: getLevelFile
      tags: [login]
      summary: Fetch a level's index, a tile, a terrain patch, or a scene's large geometry.
      security: []
      parameters:
        - name: digest
          in: path
          required: true
          description: The file's SHA-256.
          schema: {type: string, pattern: "^[0-9a-f]{64}$"}
      responses:
        "200":
          description: The file, which never changes. It is gzipped if the request allows that, and it pays.
          headers:
            Cache-Control: {required: true, schema: {type: string}}
          content:
            application/octet-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/characters:
    post:
      operationId: listCharacters
      tags: [login]
      summary: List the account's characters, without disturbing its session.
      security: [{jwt: []}, {}]
      requestBody: {$ref: "#/components/requestBodies/Login"}
      responses:
        "200":
          description: The characters.
          content:
            application/json:
              schema:
                type: object
                required: [characters]
                properties:
                  characters:
                    type: array
                    items: {$ref: "#/components/schemas/Character"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/characters/delete:
    post:
      operationId: deleteCharacter
      tags: [login]
      summary: Erase one of the account's characters for good.
      security: [{jwt: []}, {}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/Login"}
                - {type: object, required: [character]}
      responses:
        "200":
          description: The character is gone.
          content:
            application/json:
              schema: {type: object, properties: {}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/commands/{name}:
    servers:
      - {url: "http://127.0.0.1:27024", description: AREAMESH_BACKEND_LISTEN}
    post:
      operationId: sendCommand
      tags: [backend]
      summary: Have a command take effect, once for its idempotency key.
      security: [{backendKey: []}]
      parameters:
        - {name: name, in: path, required: true, description: The command's name in the game., schema: {type: string}}
        - name: Idempotency-Key
          in: header
          required: true
          description: Up to 128 bytes that name this command. For a week, a repeat gets the first outcome.
          schema: {type: string, minLength: 1, maxLength: 128}
        - {name: traceparent, in: header, description: A W3C trace context to continue., schema: {type: string}}
      requestBody:
        required: true
        description: At most 16 KiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Command"}
      responses:
        "200":
          description: The command has taken effect, now or earlier.
          content:
            application/json:
              schema:
                type: object
                required: [data]
                properties:
                  data: {description: What the command's hook answered.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403":
          description: The game's own code, or `failed`. Every repeat is told the same.
          content: &refusal
            application/json:
              schema: {$ref: "#/components/schemas/Refusal"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: "`key_reused`: the key was used for a command with another name, addressee or data."
          content: *refusal
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/SendAgain"}

  /v1/outbox/{name}:
    servers:
      - {url: "http://127.0.0.1:27024", description: AREAMESH_BACKEND_LISTEN}
    get:
      operationId: readOutbox
      tags: [backend]
      summary: Read the items that follow a cursor.
      security: [{backendKey: []}]
      parameters:
        - {name: name, in: path, required: true, description: The outbox's name in the game., schema: {type: string}}
        - name: after
          in: query
          description: The cursor of an earlier page. Without one, the page starts at the oldest item that is kept.
          schema: {type: string}
        - name: wait
          in: query
          description: How many seconds to wait for a first item. More than 30 counts as 30.
          schema: {type: number, minimum: 0, default: 0}
      responses:
        "200":
          description: A page, which may be empty.
          content:
            application/json:
              schema:
                type: object
                required: [items, cursor]
                properties:
                  items:
                    type: array
                    items: {$ref: "#/components/schemas/Item"}
                  cursor: {type: string, description: For the next request. It may advance even if there are no items.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410":
          description: "`cursor_expired`: items that followed the cursor may be gone, or the world has been restored."
          content: *refusal
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/SendAgain"}

components:
  securitySchemes:
    jwt: {type: http, scheme: bearer, bearerFormat: JWT, description: "From your account system. Without one, a login is a guest's."}
    backendKey: {type: http, scheme: bearer, description: "AREAMESH_BACKEND_KEY, or a line of AREAMESH_BACKEND_KEY_FILE."}

  requestBodies:
    Login:
      description: At most 4 KiB. It may be left out with a JWT.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Login"}

  headers:
    RetryAfter: {required: true, description: The seconds to wait., schema: {type: integer, minimum: 1}}

  responses:
    Admission:
      description: The player may connect.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Admission"}
    Invalid:
      description: "`invalid`: the message says what is wrong with the request."
      content: *refusal
    Unauthorized:
      description: "`unauthorized`; or for a resume, `session_expired`."
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content: *refusal
    Forbidden:
      description: "`forbidden`, for a page's origin; `banned`; `too_many_characters`; or the game's own code."
      content: *refusal
    NotFound:
      description: "`not_found`; or `no_handler`, if the addressee takes no such command."
      content: *refusal
    Replaced:
      description: "`replaced`: the account has logged in again."
      content: *refusal
    TooLarge:
      description: "`too_large`: the message names the limit."
      content: *refusal
    RateLimited:
      description: "`rate_limited`"
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content: *refusal
    Unavailable:
      description: "`unavailable`, `world_full` or `storage_full`."
      content: *refusal
    NoRoom:
      description: >-
        `unavailable`, `world_full` or `storage_full`. With `queue`, the account has a place in the world's queue:
        repeat the login after its `retrySeconds`, which the header Retry-After gives too.
      content:
        application/json:
          schema:
            type: object
            required: [error, message]
            properties:
              error: {type: string, description: A stable code.}
              message: {type: string, description: A sentence for people.}
              queue: {$ref: "#/components/schemas/QueuePlace"}
              guestKey: {type: string, description: For a guest who is queued. Send it with each repeat.}
    SendAgain:
      description: >-
        `timeout`, `unavailable`, `busy`, `internal`, `quarantined`, `storage_full` or `receipts_full`.
        A command may yet take effect, so send it again under the same idempotency key.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content: *refusal

  schemas:
    Refusal:
      type: object
      required: [error, message]
      properties:
        error: {type: string, description: A stable code.}
        message: {type: string, description: A sentence for people.}

    QueuePlace:
      type: object
      required: [place, reason, retrySeconds]
      properties:
        place: {type: integer, minimum: 1, description: 1 at the front.}
        reason: {type: string, description: "`full` if the world is at a limit, or `busy`."}
        retrySeconds: {type: integer, minimum: 0, maximum: 30}
        estimateSeconds: {type: integer, minimum: 1, description: The wait that is left. Absent unless the queue has moved steadily.}

    Login:
      type: object
      properties:
        name: {type: string, maxLength: 64, description: Needed without a JWT.}
        character: {type: string, maxLength: 64, description: Chooses one of the account's characters.}
        guestKey: {type: string, description: Returns to the guest account that an earlier login made.}
        clientVersion: {type: string, description: The game gets it among the claims.}

    Admission:
      type: object
      required: [playerId, accountId, token, resumeToken, websocketUrl]
      properties:
        playerId: {$ref: "#/components/schemas/ID"}
        accountId: {$ref: "#/components/schemas/ID"}
        token: {type: string, contentEncoding: base64, description: "A connect token, which opens one connection within 30 s."}
        resumeToken: {type: string}
        websocketUrl: {type: string}
        guestKey: {type: string, description: For a guest's login. Whoever has it has the account.}

    Character:
      type: object
      required: [character, name, playerId]
      properties:
        character: {type: string}
        name: {type: string}
        playerId: {$ref: "#/components/schemas/ID"}

    ID: {type: string, pattern: "^[a-z2-7]{20}$"}

    Command:
      type: object
      required: [to]
      additionalProperties: false
      properties:
        to:
          oneOf:
            - {$ref: "#/components/schemas/ToPlayer"}
            - {$ref: "#/components/schemas/ToEntity"}
            - {$ref: "#/components/schemas/ToKeyed"}
        data: {description: What the command's hook takes. Leaving it out is the same as null.}

    ToPlayer:
      type: object
      description: A character, online or not.
      required: [playerId]
      additionalProperties: false
      properties:
        playerId: {$ref: "#/components/schemas/ID"}

    ToEntity:
      type: object
      description: Any entity that is not keyed.
      required: [entityId]
      additionalProperties: false
      properties:
        entityId:
          oneOf:
            - {type: string, pattern: "^[0-9]+$"}
            - {type: integer, format: int64, minimum: 1}

    ToKeyed:
      type: object
      description: A keyed entity.
      required: [type, key]
      additionalProperties: false
      properties:
        type: {type: string}
        key: {type: string, minLength: 1, maxLength: 128, description: Up to 128 bytes.}

    Item:
      type: object
      required: [id, time, data]
      properties:
        id: {type: string, description: The same in each repeat of the item.}
        time: {type: string, format: date-time, description: When its hook ran.}
        data: {description: What the hook published.}
