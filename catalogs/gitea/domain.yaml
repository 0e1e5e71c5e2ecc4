# Gitea 1.25: what exists, and what can be done with it. mappings.yaml has the requests.
#
# Whatever lives in a repository has `owner` and `repo` in its key, so a row is all that
# a later call needs. Repositories, issues and pull requests carry those two in their
# JSON. Other rows take them from the call that fetched them, or from their parent row.
#
# A field is `required` only if the server always sends it, and never as null.
version: 1
http_backend: http://localhost:3000/api/v1
auth: {scheme: bearer_token, env: GITEA_TOKEN}

values:
  text: {type: string, string_semantics: short}
  markdown: {type: string, string_semantics: markdown}
  integer: {type: integer}
  flag: {type: boolean}
  time: {type: date, value_format: rfc3339}
  texts: {type: array, items: {value_ref: text}}
  integers: {type: array, items: {value_ref: integer}}
  upload: {type: blob}
  user: {type: entity_ref, target: User}
  owner:
    type: string
    string_semantics: short
    description: The user or organization that owns the repository.
  repo:
    type: string
    string_semantics: short
    description: The repository's name, without its owner.
  number:
    type: integer
    description: The number of an issue or pull request, as in "#12".
  web_page:
    type: string
    string_semantics: short
    description: Its page in the web interface.
  ref:
    type: string
    string_semantics: short
    description: A branch, a tag or a commit's hash.
  base64:
    type: base64
    string_semantics: document
    description: The file's text (base64 in Python).
  color:
    type: string
    string_semantics: short
    description: Six hexadecimal digits, such as "ee0701".
  deadline:
    type: date
    value_format: rfc3339
    description: When it is due. Gitea may move this to the end of that day.
  state: {type: select, allowed_values: [open, closed]}
  state_filter:
    type: select
    allowed_values: [open, closed, all]
    description: Which to list. Left out, it is "all".
  visibility:
    type: select
    allowed_values: [public, limited, private]
    description: Who can see it; "limited" is anyone who is signed in.
  permission: {type: select, allowed_values: [read, write, admin]}
  direction: {type: select, allowed_values: [asc, desc]}
  repository_order: {type: select, allowed_values: [alpha, created, updated, size, stars, forks, id]}
  pull_request_order:
    type: select
    allowed_values: [oldest, recentupdate, recentclose, leastupdate, mostcomment, leastcomment, priority]
  content_type: {type: select, allowed_values: [file, dir, symlink, submodule]}
  change: {type: select, allowed_values: [added, changed, deleted, renamed, copied, unchanged]}
  merge_style: {type: select, allowed_values: [merge, rebase, rebase-merge, squash, fast-forward-only]}
  verdict: {type: select, allowed_values: [APPROVED, REQUEST_CHANGES, COMMENT]}
  review_state: {type: select, allowed_values: [APPROVED, REQUEST_CHANGES, COMMENT, PENDING, REQUEST_REVIEW]}
  label_summaries:
    type: json
    description: The labels that it carries.
    x-schema:
      type: array
      items:
        title: LabelSummary
        type: object
        required: [id, name, color]
        properties:
          id: {type: integer}
          name: {type: string}
          color: {type: string}
  user_summaries:
    type: json
    description: All those assigned to it. Null if there are none.
    x-schema:
      type: array
      items:
        title: UserSummary
        type: object
        required: [login]
        properties:
          login: {type: string}

# Parameters that several capabilities share.
x-parameters:
  - &owner {name: owner, value_ref: owner, required: true, role: scope}
  - &repo {name: repo, value_ref: repo, required: true, role: scope}
  - &number {name: number, value_ref: number, required: true, role: scope}
  - &ref {name: ref, value_ref: ref, required: true, role: scope}
  - &login {name: login, value_ref: text, required: true, role: scope, description: The user's login.}
  - &release_id {name: release_id, value_ref: integer, required: true, role: scope}
  - &state_filter {name: state, value_ref: state_filter}
  - &since {name: since, value_ref: time, description: Only those changed at or after this time.}
  - &before {name: before, value_ref: time, description: Only those changed at or before this time.}
  - &label_filter
    name: labels
    value_ref: texts
    description: Only those with all of these labels, which are the repository's own.
  - &body {name: body, value_ref: markdown}
  - &comment_body {name: body, value_ref: markdown, required: true}
  - &description {name: description, value_ref: text}
  - &assignees {name: assignees, value_ref: texts, description: The logins of those to assign.}
  - &new_assignees
    name: assignees
    value_ref: texts
    description: Logins that replace the present assignees. An empty list removes them all.
  - &label_ids {name: label_ids, value_ref: integers, description: The ids of the labels to put on it.}
  - &label_names
    name: labels
    value_ref: texts
    required: true
    description: The names of labels of the repository or of its organization.
  - &milestone {name: milestone, value_ref: text, description: The title of a milestone to put it in.}
  - &due_date {name: due_date, value_ref: deadline}
  - &new_due_date
    name: due_date
    value_ref: deadline
    description: When it is due; Gitea moves this to the end of that day. Null removes the date.
  - &message {name: message, value_ref: text, description: "The commit message. Left out, Gitea writes one."}
  - &blob_sha
    name: sha
    value_ref: text
    required: true
    description: The file's `sha` when it was read. If it has changed since, the write is refused.
  - &file
    name: file
    value_ref: upload
    required: true
    description: The file. The server must allow the extension of its name.

# Gitea takes a milestone's id, and people know its title. No title, no lookup.
x-find-milestone: &find_milestone
  kind: query_pick
  when: milestone
  query: milestone_query
  scope:
    owner: {from_param: owner}
    repo: {from_param: repo}
  pick: {field: title, equals_param: milestone}
  merge: {milestone_id: id}

# Gitea drops a label, milestone or branch that it does not find, and carries on: a list
# then has every row, and `set_labels` removes every label. So they are looked up first.
x-checks:
  # As a filter, an organization's label is dropped too, a name is split at its commas,
  # and a name that two labels have matches only the issues that carry both.
  - &check_label_filter
    {kind: value_check, param: labels, queries: [label_query], field: name, unique: true, separator: ","}
  - &check_milestone_filter
    {kind: value_check, param: milestones, queries: [milestone_query], field: title, unique: true, separator: ","}
  - &check_milestone_id {kind: value_check, param: milestone_id, queries: [milestone_query], field: id}
  - &check_label_names
    {kind: value_check, param: labels, queries: &all_labels [label_query, organization_label_query], field: name}
  - &check_label_ids {kind: value_check, param: label_ids, queries: *all_labels, field: id}

entities:
  User:
    description: An account.
    id_field: login
    fields:
      login: {value_ref: text, required: true, description: The name that the user signs in with.}
      id: {value_ref: integer, required: true}
      full_name: {value_ref: text, required: true}
      email: {value_ref: text, required: true, description: A stand-in address if the real one is hidden.}
      description: {value_ref: text, required: true}
      location: {value_ref: text, required: true}
      website: {value_ref: text, required: true}
      visibility: {value_ref: visibility, required: true}
      is_admin: {value_ref: flag, required: true, description: Reads false unless the caller may know.}
      follower_count: {value_ref: integer, required: true, path: followers_count}
      following_count: {value_ref: integer, required: true}
      avatar_url: {value_ref: text, required: true}
      html_url: {value_ref: web_page, required: true}
      created_at: {value_ref: time, required: true, path: created}
    relations:
      repositories:
        description: The repositories that the user owns.
        target: Repository
        cardinality: many
        materialize: {kind: query_scoped, capability: repository_query, param: owner}
      starred:
        description: The repositories that the user has starred.
        target: Repository
        cardinality: many
        materialize: {kind: query_scoped, capability: repository_query_starred, param: login}
      organizations:
        description: The organizations that the user belongs to.
        target: Organization
        cardinality: many
        materialize: {kind: query_scoped, capability: organization_query_by_member, param: login}
      followers:
        description: Those who follow the user.
        target: User
        cardinality: many
        materialize: {kind: query_scoped, capability: user_query_followers, param: login}
      following:
        description: Those whom the user follows.
        target: User
        cardinality: many
        materialize: {kind: query_scoped, capability: user_query_following, param: login}

  Organization:
    description: A group of users that owns repositories.
    id_field: name
    fields:
      name: {value_ref: text, required: true, description: "Its name in URLs, and the `owner` of its repositories."}
      id: {value_ref: integer, required: true}
      full_name: {value_ref: text, required: true}
      description: {value_ref: text, required: true}
      email: {value_ref: text, required: true}
      location: {value_ref: text, required: true}
      website: {value_ref: text, required: true}
      visibility: {value_ref: visibility, required: true}
      avatar_url: {value_ref: text, required: true}
    relations:
      repositories:
        description: The repositories that the organization owns.
        target: Repository
        cardinality: many
        materialize: {kind: query_scoped, capability: repository_query, param: owner}
      members:
        description: The users who belong to the organization.
        target: User
        cardinality: many
        materialize: {kind: query_scoped, capability: user_query_members, param: organization}
      labels:
        description: The labels that all its repositories can use.
        target: OrganizationLabel
        cardinality: many
        materialize: {kind: query_scoped, capability: organization_label_query, param: owner}

  Repository:
    description: A Git repository, with its issues, pull requests and releases.
    id_field: full_name
    key_vars: [owner, repo]
    fields:
      owner: {value_ref: owner, required: true, path: owner.login}
      repo: {value_ref: repo, required: true, path: name}
      name: {value_ref: text, required: true, description: The same as `repo`.}
      full_name: {value_ref: text, required: true, description: 'Owner and name, as in "acme/engine".'}
      id: {value_ref: integer, required: true}
      description: {value_ref: text, required: true}
      website: {value_ref: text, required: true}
      topics: {value_ref: texts}
      default_branch: {value_ref: text, required: true}
      private: {value_ref: flag, required: true}
      archived: {value_ref: flag, required: true, description: Whether it has been made read-only.}
      empty: {value_ref: flag, required: true, description: Whether it has no commits yet.}
      is_fork: {value_ref: flag, required: true, path: fork}
      star_count: {value_ref: integer, required: true, path: stars_count}
      fork_count: {value_ref: integer, required: true, path: forks_count}
      open_issue_count: {value_ref: integer, required: true, path: open_issues_count}
      open_pull_request_count: {value_ref: integer, required: true, path: open_pr_counter}
      clone_url: {value_ref: text, required: true}
      ssh_url: {value_ref: text, required: true}
      html_url: {value_ref: web_page, required: true}
      created_at: {value_ref: time, required: true}
      updated_at: {value_ref: time, required: true}
    relations:
      issues:
        description: Its issues, open and closed, newest first.
        target: Issue
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: issue_query
          bindings: &same_repository {owner: owner, repo: repo}
      pull_requests:
        description: Its pull requests, open and closed, newest first.
        target: PullRequest
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: pull_request_query, bindings: *same_repository}
      labels:
        description: The labels that it defines.
        target: Label
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: label_query, bindings: *same_repository}
      milestones:
        description: Its milestones, open and closed.
        target: Milestone
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: milestone_query, bindings: *same_repository}
      releases:
        description: Its releases, newest first.
        target: Release
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: release_query, bindings: *same_repository}
      branches:
        description: Its branches.
        target: Branch
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: branch_query, bindings: *same_repository}
      tags:
        description: Its tags.
        target: Tag
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: tag_query, bindings: *same_repository}
      commits:
        description: The history of its default branch, newest first.
        target: Commit
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: commit_query, bindings: *same_repository}
      contents:
        description: The top directory of its default branch.
        target: Content
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: content_query
          bindings: {owner: owner, repo: repo, ref: default_branch}
      collaborators:
        description: The users who have been given access to it one by one.
        target: User
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: user_query_collaborators, bindings: *same_repository}
      stargazers:
        description: The users who have starred it.
        target: User
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: user_query_stargazers, bindings: *same_repository}
      forks:
        description: The repositories forked from it.
        target: Repository
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: repository_query_forks, bindings: *same_repository}
      parent:
        description: The repository that it was forked from, if any.
        target: Repository
        cardinality: one
        materialize: {kind: from_parent_get, path: [{key: parent}]}
      overview:
        description: Where its work stands.
        target: RepositoryOverview
        cardinality: one
        materialize: {kind: get_scoped_bindings, capability: repository_overview_get, bindings: *same_repository}

  RepositoryOverview:
    description: Where a repository's work stands. Gitea has no such record; it is put together from five reads.
    id_field: repo
    key_vars: [owner, repo]
    fields:
      owner: &owner_field {value_ref: owner, required: true}
      repo: &repo_field {value_ref: repo, required: true}
      description: {value_ref: text, required: true}
      default_branch: {value_ref: text, required: true}
      branch_count: {value_ref: integer, required: true}
      open_issue_count: {value_ref: integer, required: true}
      open_pull_request_count: {value_ref: integer, required: true}
      open_milestone_count: {value_ref: integer, required: true}
      latest_release: {value_ref: text, description: The tag of the newest release that is no draft or prerelease.}
    relations:
      open_pull_requests:
        description: The pull requests that were counted.
        target: PullRequest
        cardinality: many
        materialize: {kind: view_embed, view: repository_overview}
      open_milestones:
        description: The milestones that were counted.
        target: Milestone
        cardinality: many
        materialize: {kind: view_embed, view: repository_overview}

  Branch:
    description: A branch of a repository.
    id_field: name
    key_vars: [owner, repo, name]
    fields:
      owner: *owner_field
      repo: *repo_field
      name: {value_ref: text, required: true}
      protected: {value_ref: flag, required: true}
      commit_sha: {value_ref: text, required: true, path: commit.id, description: The hash of its newest commit.}
      commit_message: {value_ref: text, required: true, path: commit.message}
      committed_at: {value_ref: time, required: true, path: commit.timestamp}
    relations:
      commits:
        description: Its history, newest first.
        target: Commit
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: commit_query
          bindings: {owner: owner, repo: repo, ref: name}
      contents:
        description: Its top directory.
        target: Content
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: content_query
          bindings: {owner: owner, repo: repo, ref: name}

  Tag:
    description: A lasting name for one commit.
    id_field: name
    key_vars: [owner, repo, name]
    fields:
      owner: *owner_field
      repo: *repo_field
      name: {value_ref: text, required: true}
      message: {value_ref: text, required: true, description: "The tag's own message, or else its commit's."}
      commit_sha: {value_ref: text, required: true, path: commit.sha}
    relations:
      commit:
        description: The commit that it names.
        target: Commit
        cardinality: one
        materialize:
          kind: get_scoped_bindings
          capability: commit_get
          bindings: {owner: owner, repo: repo, sha: commit_sha}

  Commit:
    description: A commit in a repository.
    id_field: sha
    key_vars: [owner, repo, sha]
    fields:
      owner: *owner_field
      repo: *repo_field
      sha: {value_ref: text, required: true}
      message: {value_ref: text, required: true, path: commit.message}
      author: {value_ref: user, path: author.login, description: "The account with the author's address, if there is one."}
      author_name: {value_ref: text, required: true, path: commit.author.name}
      author_email: {value_ref: text, required: true, path: commit.author.email}
      authored_at: {value_ref: time, required: true, path: commit.author.date}
      committed_at: {value_ref: time, required: true, path: commit.committer.date}
      html_url: {value_ref: web_page, required: true}

  Content:
    description: A file or directory as it is on one branch, tag or commit.
    id_field: path
    # With `ref` in the key, a row read from a branch is completed from that branch and
    # written back to it, never to the default branch by accident.
    key_vars: [owner, repo, ref, path]
    fields:
      owner: *owner_field
      repo: *repo_field
      ref: {value_ref: ref, required: true}
      path: {value_ref: text, required: true, description: 'From the top of the repository, as in "docs/index.md".'}
      name: {value_ref: text, required: true, description: The last piece of `path`.}
      type: {value_ref: content_type, required: true}
      sha: {value_ref: text, required: true, description: The hash of this version. Updates and deletes ask for it.}
      size: {value_ref: integer, required: true, description: In bytes.}
      content: {value_ref: base64, description: "The file's text (base64 in Python). Lists leave it out."}
      download_url: {value_ref: text}
      html_url: {value_ref: web_page}
    relations:
      entries:
        description: What a directory holds. A file holds nothing.
        target: Content
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: content_query_directory
          bindings: {owner: owner, repo: repo, ref: ref, directory: path}

  Issue:
    description: A bug, task or question. Issues and pull requests share one run of numbers.
    id_field: number
    key_vars: [owner, repo, number]
    fields:
      owner: {value_ref: owner, required: true, path: repository.owner}
      repo: {value_ref: repo, required: true, path: repository.name}
      number: &number_field {value_ref: number, required: true}
      id: {value_ref: integer, required: true, description: Unique on the whole server. Calls take `number`.}
      title: {value_ref: text, required: true}
      body: {value_ref: markdown, required: true}
      state: {value_ref: state, required: true}
      author: &author {value_ref: user, required: true, path: user.login, description: The user who wrote it.}
      assignee: &assignee {value_ref: user, path: assignee.login, description: "Only the first of its `assignees`, if it has any."}
      assignees: {value_ref: user_summaries}
      labels: {value_ref: label_summaries, required: true}
      milestone_title: {value_ref: text, path: milestone.title}
      comment_count: {value_ref: integer, required: true, path: comments}
      is_locked: {value_ref: flag, required: true, description: Whether only collaborators may comment.}
      pin_order: {value_ref: integer, required: true, description: "Its place among the pinned issues, or 0."}
      due_date: {value_ref: time}
      html_url: {value_ref: web_page, required: true}
      created_at: {value_ref: time, required: true}
      updated_at: {value_ref: time, required: true}
      closed_at: {value_ref: time}
    relations:
      repository: &its_repository
        description: The repository that it belongs to.
        target: Repository
        cardinality: one
        materialize: {kind: get_scoped_bindings, capability: repository_get, bindings: *same_repository}
      comments: &its_comments
        description: Its comments, oldest first.
        target: Comment
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: comment_query
          bindings: &same_number {owner: owner, repo: repo, number: number}
      # Asked for afresh: an embedded label may be the organization's, which `label_get`
      # could not complete.
      labels: &its_labels
        description: The labels that it carries now.
        target: Label
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: label_query_by_issue, bindings: *same_number}
      assignees: &its_assignees
        description: The users assigned to it.
        target: User
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: assignees}, {wildcard: true}]}
      milestone: &its_milestone
        description: The milestone that it is in, if any.
        target: Milestone
        cardinality: one
        materialize: {kind: from_parent_get, path: [{key: milestone}]}
      attachments:
        description: The files attached to it.
        target: IssueAttachment
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: issue_attachment_query, bindings: *same_number}

  Comment:
    description: A comment on an issue or pull request.
    id_field: id
    key_vars: [owner, repo, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      id: {value_ref: integer, required: true}
      body: {value_ref: markdown, required: true}
      author: *author
      html_url: {value_ref: web_page, required: true}
      created_at: {value_ref: time, required: true}
      updated_at: {value_ref: time, required: true}

  IssueAttachment:
    description: A file attached to an issue.
    id_field: id
    key_vars: [owner, repo, number, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      number: *number_field
      id: {value_ref: integer, required: true}
      name: {value_ref: text, required: true}
      size: {value_ref: integer, required: true, description: In bytes.}
      download_count: {value_ref: integer, required: true}
      download_url: {value_ref: text, required: true, path: browser_download_url}
      created_at: {value_ref: time, required: true}

  Label:
    description: A colored tag for issues and pull requests.
    id_field: id
    key_vars: [owner, repo, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      id: {value_ref: integer, required: true}
      name: {value_ref: text, required: true}
      color: {value_ref: color, required: true}
      description: {value_ref: text, required: true}
      exclusive:
        value_ref: flag
        required: true
        description: Whether a label named "scope/name" displaces the others of its scope.
      is_archived: {value_ref: flag, required: true, description: Whether it is no longer offered.}

  OrganizationLabel:
    description: A label that all of an organization's repositories can use.
    id_field: id
    key_vars: [owner, id]
    fields:
      owner: *owner_field
      id: {value_ref: integer, required: true}
      name: {value_ref: text, required: true}
      color: {value_ref: color, required: true}
      description: {value_ref: text, required: true}

  Milestone:
    description: A goal that groups issues and pull requests.
    id_field: id
    key_vars: [owner, repo, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      id: {value_ref: integer, required: true}
      title: {value_ref: text, required: true}
      description: {value_ref: markdown, required: true}
      state: {value_ref: state, required: true}
      open_issue_count: {value_ref: integer, required: true, path: open_issues, description: Pull requests count too.}
      closed_issue_count: {value_ref: integer, required: true, path: closed_issues, description: Pull requests count too.}
      due_date: {value_ref: time, path: due_on}
      created_at: {value_ref: time, required: true}
      updated_at: {value_ref: time}
      closed_at: {value_ref: time}
    relations:
      issues:
        description: Its issues, open and closed.
        target: Issue
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: issue_query_by_milestone
          bindings: &this_milestone {owner: owner, repo: repo, milestone_id: id}
      pull_requests:
        description: Its pull requests, open and closed.
        target: PullRequest
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: pull_request_query, bindings: *this_milestone}

  PullRequest:
    description: A request to merge one branch into another.
    id_field: number
    key_vars: [owner, repo, number]
    fields:
      owner: {value_ref: owner, required: true, path: base.repo.owner.login}
      repo: {value_ref: repo, required: true, path: base.repo.name}
      number: *number_field
      id: {value_ref: integer, required: true, description: Unique on the whole server. Calls take `number`.}
      title: {value_ref: text, required: true}
      body: {value_ref: markdown, required: true}
      state: {value_ref: state, required: true, description: A merged pull request is "closed".}
      draft: {value_ref: flag, required: true, description: 'Whether the title starts with a mark such as "WIP:".'}
      author: *author
      assignee: *assignee
      assignees: {value_ref: user_summaries}
      labels: {value_ref: label_summaries, required: true}
      milestone_title: {value_ref: text, path: milestone.title}
      base: {value_ref: text, required: true, path: base.ref, description: The branch to merge into.}
      head: {value_ref: text, required: true, path: head.ref, description: The branch with the changes.}
      head_sha: {value_ref: text, required: true, path: head.sha}
      mergeable: {value_ref: flag, required: true, description: False while Gitea is still checking for conflicts.}
      merged: {value_ref: flag, required: true}
      merged_by: {value_ref: user, path: merged_by.login, description: The user who merged it. Lists leave it out.}
      merge_commit_sha: {value_ref: text}
      additions: {value_ref: integer, description: Lines added. Lists leave it out.}
      deletions: {value_ref: integer, description: Lines removed. Lists leave it out.}
      comment_count: {value_ref: integer, required: true, path: comments}
      due_date: {value_ref: time}
      html_url: {value_ref: web_page, required: true}
      created_at: {value_ref: time, required: true}
      updated_at: {value_ref: time, required: true}
      closed_at: {value_ref: time}
      merged_at: {value_ref: time}
    relations:
      repository: *its_repository
      comments: *its_comments
      labels: *its_labels
      assignees: *its_assignees
      milestone: *its_milestone
      commits:
        description: The commits that it would merge.
        target: Commit
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: commit_query_by_pull_request, bindings: *same_number}
      files:
        description: The files that it changes.
        target: ChangedFile
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: changed_file_query, bindings: *same_number}
      reviews:
        description: Its reviews, oldest first.
        target: Review
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: review_query, bindings: *same_number}

  ChangedFile:
    description: What a pull request does to one file.
    id_field: path
    key_vars: [owner, repo, number, path]
    fields:
      owner: *owner_field
      repo: *repo_field
      number: *number_field
      path: {value_ref: text, required: true, path: filename}
      previous_path: {value_ref: text, path: previous_filename, description: Where a renamed file was.}
      status: {value_ref: change, required: true}
      additions: {value_ref: integer, required: true, description: Lines added.}
      deletions: {value_ref: integer, required: true, description: Lines removed.}

  Review:
    description: A verdict on a pull request, or a request for one.
    id_field: id
    key_vars: [owner, repo, number, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      number: *number_field
      id: {value_ref: integer, required: true}
      state: {value_ref: review_state, required: true}
      body: {value_ref: markdown, required: true}
      author: {value_ref: user, path: user.login, description: The reviewer. A request to a whole team has none.}
      commit_sha: {value_ref: text, required: true, path: commit_id, description: The commit that was reviewed.}
      stale: {value_ref: flag, required: true, description: Whether the pull request has changed since.}
      dismissed: {value_ref: flag, required: true}
      submitted_at: {value_ref: time, required: true}

  Release:
    description: A tag with notes and files to download.
    id_field: id
    key_vars: [owner, repo, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      id: {value_ref: integer, required: true}
      tag_name: {value_ref: text, required: true}
      name: {value_ref: text, required: true, description: Its title.}
      body: {value_ref: markdown, required: true, description: Its notes.}
      target: {value_ref: ref, required: true, path: target_commitish, description: What the tag was made from.}
      draft: {value_ref: flag, required: true, description: Whether only those who can write to the repository see it.}
      prerelease: {value_ref: flag, required: true}
      author: {value_ref: user, required: true, path: author.login, description: The user who published it.}
      tarball_url: {value_ref: text, required: true}
      zipball_url: {value_ref: text, required: true}
      html_url: {value_ref: web_page, required: true}
      created_at: {value_ref: time, required: true}
      published_at: {value_ref: time}
    relations:
      assets:
        description: Its files.
        target: ReleaseAsset
        cardinality: many
        materialize:
          kind: query_scoped_bindings
          capability: release_asset_query
          bindings: {owner: owner, repo: repo, release_id: id}

  ReleaseAsset:
    description: A file published with a release.
    id_field: id
    key_vars: [owner, repo, release_id, id]
    fields:
      owner: *owner_field
      repo: *repo_field
      release_id: {value_ref: integer, required: true}
      id: {value_ref: integer, required: true}
      name: {value_ref: text, required: true}
      size: {value_ref: integer, required: true, description: In bytes.}
      download_count: {value_ref: integer, required: true}
      download_url: {value_ref: text, required: true, path: browser_download_url}
      created_at: {value_ref: time, required: true}

capabilities:
  # Users

  user_get:
    description: Read a user.
    kind: get
    entity: User
  user_me:
    description: Read the user whose token this is.
    kind: singleton
    entity: User
  user_search:
    description: Find users by login or full name.
    kind: search
    entity: User
    parameters:
      - {name: q, value_ref: text, required: true, role: search, description: The text to look for.}
  user_query_followers:
    description: List those who follow a user.
    kind: query
    entity: User
    parameters: [*login]
  user_query_following:
    description: List those whom a user follows.
    kind: query
    entity: User
    parameters: [*login]
  user_query_members:
    description: List an organization's members.
    kind: query
    entity: User
    parameters:
      - {name: organization, value_ref: text, required: true, role: scope, description: The organization's name.}
  user_query_collaborators:
    description: List the users who have been given access to a repository one by one.
    kind: query
    entity: User
    parameters: [*owner, *repo]
  user_query_stargazers:
    description: List the users who have starred a repository.
    kind: query
    entity: User
    parameters: [*owner, *repo]
  user_follow:
    description: Follow a user.
    kind: action
    entity: User
    output: {type: side_effect, description: The caller follows the user., idempotent: true}
  user_unfollow:
    description: Stop following a user.
    kind: action
    entity: User
    output: {type: side_effect, description: The caller does not follow the user., idempotent: true}

  # Organizations

  organization_get:
    description: Read an organization.
    kind: get
    entity: Organization
  organization_query:
    description: List every organization that the caller can see.
    kind: query
    entity: Organization
  organization_query_by_member:
    description: List the organizations that a user belongs to.
    kind: query
    entity: Organization
    parameters: [*login]
  organization_create:
    description: Create an organization, with the caller as its owner.
    kind: create
    entity: Organization
    parameters:
      - {name: name, value_ref: text, required: true, description: Its name in URLs.}
      - {name: full_name, value_ref: text}
      - *description
      - {name: email, value_ref: text}
      - {name: location, value_ref: text}
      - {name: website, value_ref: text}
      - {name: visibility, value_ref: visibility}
    output: {type: entity, entity_type: Organization}
  organization_update:
    description: Change an organization. What is left out stays as it is.
    kind: update
    entity: Organization
    parameters:
      - {name: full_name, value_ref: text}
      - *description
      - {name: email, value_ref: text}
      - {name: location, value_ref: text}
      - {name: website, value_ref: text}
      - {name: visibility, value_ref: visibility}
    # Gitea blanks four of these when they are left out, so they are read and sent back.
    preflight:
      - {kind: hydrate_invoke_target, get: organization_get, prefix: current}
    output: {type: entity, entity_type: Organization}
  organization_delete:
    description: Delete an organization. It must own no repositories.
    kind: delete
    entity: Organization

  # Repositories

  repository_get:
    description: Read a repository.
    kind: get
    entity: Repository
  repository_query:
    description: List the repositories of a user or organization.
    kind: query
    entity: Repository
    parameters: [*owner]
  repository_query_mine:
    description: List the repositories that the caller owns or has been given access to.
    kind: query
    entity: Repository
  repository_query_starred:
    description: List the repositories that a user has starred.
    kind: query
    entity: Repository
    parameters: [*login]
  repository_query_forks:
    description: List the forks of a repository.
    kind: query
    entity: Repository
    parameters: [*owner, *repo]
  repository_search:
    description: Find repositories by name.
    kind: search
    entity: Repository
    parameters:
      - {name: q, value_ref: text, required: true, role: search, description: The text to look for.}
      - {name: topic, value_ref: flag, description: Match the text against topics in place of names.}
      - {name: include_description, value_ref: flag, description: Look in descriptions too.}
      - {name: archived, value_ref: flag, description: "Only archived repositories, or only the others."}
      - {name: sort, value_ref: repository_order, role: sort}
      - {name: order, value_ref: direction, role: sort_direction}
  repository_create:
    description: Create a repository that the caller owns.
    kind: create
    entity: Repository
    parameters:
      - &repository_name {name: name, value_ref: text, required: true}
      - *description
      - &private {name: private, value_ref: flag}
      - &auto_init {name: auto_init, value_ref: flag, description: Start it with a commit that adds a README.}
      - &default_branch {name: default_branch, value_ref: text}
    output: {type: entity, entity_type: Repository}
  repository_create_in_organization:
    description: Create a repository that an organization owns.
    kind: create
    entity: Repository
    parameters:
      - &organization_owner {name: owner, value_ref: text, required: true, role: scope, description: The organization's name.}
      - *repository_name
      - *description
      - *private
      - *auto_init
      - *default_branch
    output: {type: entity, entity_type: Repository}
  repository_update:
    description: Change a repository. What is left out stays as it is.
    kind: update
    entity: Repository
    parameters:
      - {name: name, value_ref: text, description: A new name. Use the returned row from then on.}
      - *description
      - {name: website, value_ref: text}
      - *private
      - {name: archived, value_ref: flag, description: "Make it read-only, or writable again."}
      - *default_branch
    preflight:
      - {kind: value_check, param: default_branch, queries: [branch_query], field: name}
    output: {type: entity, entity_type: Repository}
  repository_delete:
    description: Delete a repository and everything in it, for good.
    kind: delete
    entity: Repository
  repository_fork:
    description: Fork a repository, and return the fork.
    kind: action
    entity: Repository
    parameters:
      - {name: organization, value_ref: text, description: "Who will own the fork. Left out, the caller."}
      - {name: name, value_ref: text, description: "The fork's name. Left out, the original's."}
    output: {type: entity, entity_type: Repository}
  repository_star:
    description: Star a repository.
    kind: action
    entity: Repository
    output: {type: side_effect, description: The repository has the caller's star., idempotent: true}
  repository_unstar:
    description: Take the caller's star off a repository.
    kind: action
    entity: Repository
    output: {type: side_effect, description: The repository lacks the caller's star., idempotent: true}
  repository_set_topics:
    description: Replace a repository's topics.
    kind: action
    entity: Repository
    parameters:
      - {name: topics, value_ref: texts, required: true}
    output: {type: side_effect, description: The repository has exactly these topics., idempotent: true}
  repository_add_collaborator:
    description: Give a user access to a repository, or change the access that they have.
    kind: action
    entity: Repository
    parameters:
      - &collaborator {name: login, value_ref: text, required: true, description: The user's login.}
      - {name: permission, value_ref: permission, required: true}
    output: {type: side_effect, description: The user has this access., idempotent: true}
  repository_remove_collaborator:
    description: Take away the access that a user was given to a repository.
    kind: action
    entity: Repository
    parameters: [*collaborator]
    output: {type: side_effect, description: The user is not a collaborator., idempotent: true}
  repository_overview_get:
    description: Sum up a repository's branches, open work and latest release.
    kind: get
    entity: RepositoryOverview

  # Branches, tags and commits

  branch_get:
    description: Read a branch.
    kind: get
    entity: Branch
  branch_query:
    description: List a repository's branches.
    kind: query
    entity: Branch
    parameters: [*owner, *repo]
  branch_create:
    description: Create a branch.
    kind: create
    entity: Branch
    parameters:
      - *owner
      - *repo
      - {name: name, value_ref: text, required: true}
      - &target
        name: target
        value_ref: ref
        description: The branch, tag or commit to make it from. Left out, the default branch.
    output: {type: entity, entity_type: Branch}
  branch_rename:
    description: Rename a branch.
    kind: action
    entity: Branch
    parameters:
      - {name: new_name, value_ref: text, required: true}
    output: {type: side_effect, description: The branch goes by its new name.}
  branch_delete:
    description: Delete a branch. The default branch and protected ones cannot be deleted.
    kind: delete
    entity: Branch

  tag_get:
    description: Read a tag.
    kind: get
    entity: Tag
  tag_query:
    description: List a repository's tags.
    kind: query
    entity: Tag
    parameters: [*owner, *repo]
  tag_create:
    description: Create a tag.
    kind: create
    entity: Tag
    parameters:
      - *owner
      - *repo
      - {name: name, value_ref: text, required: true}
      - *target
      - {name: message, value_ref: text, description: "With a message, the tag is an annotated one."}
    output: {type: entity, entity_type: Tag}
  tag_delete:
    description: Delete a tag. One that a release uses cannot be deleted.
    kind: delete
    entity: Tag

  commit_get:
    description: Read a commit.
    kind: get
    entity: Commit
  commit_query:
    description: List a repository's commits, newest first. An empty repository answers 409.
    kind: query
    entity: Commit
    parameters:
      - *owner
      - *repo
      - {name: ref, value_ref: ref, description: "The branch, tag or commit to go back from. Left out, the default branch."}
      - {name: path, value_ref: text, description: Only commits that touch this file or directory.}
  commit_query_by_pull_request:
    description: List the commits that a pull request would merge.
    kind: query
    entity: Commit
    parameters: [*owner, *repo, *number]

  # Contents

  content_get:
    description: Read a file, with its bytes. A directory cannot be read this way; list it.
    kind: get
    entity: Content
  content_query:
    description: List the top directory of a branch, tag or commit.
    kind: query
    entity: Content
    parameters: [*owner, *repo, *ref]
    provides: &all_but_content [owner, repo, ref, path, name, type, sha, size, download_url, html_url]
  content_query_directory:
    description: List a directory.
    kind: query
    entity: Content
    parameters:
      - *owner
      - *repo
      - *ref
      - {name: directory, value_ref: text, required: true, role: scope, description: 'Its path, as in "docs/guides".'}
    provides: *all_but_content
  content_create:
    description: Commit a new file, and any directories that it needs.
    kind: create
    entity: Content
    parameters:
      - *owner
      - *repo
      - {name: ref, value_ref: ref, required: true, role: scope, description: The branch to commit to.}
      - {name: path, value_ref: text, required: true, description: 'Where to put it, as in "docs/index.md".'}
      - &content {name: content, value_ref: base64, required: true}
      - *message
    output: {type: entity, entity_type: Content}
  content_update:
    description: Commit new bytes for a file. Its `ref` must be a branch.
    kind: update
    entity: Content
    parameters: [*content, *blob_sha, *message]
    output: {type: entity, entity_type: Content}
  content_delete:
    description: Commit the removal of a file. Its `ref` must be a branch.
    kind: delete
    entity: Content
    parameters: [*blob_sha, *message]

  # Issues

  issue_get:
    description: Read an issue. The number of a pull request gives that, seen as an issue.
    kind: get
    entity: Issue
  issue_query:
    description: List a repository's issues, newest first, without its pull requests.
    kind: query
    entity: Issue
    parameters:
      - *owner
      - *repo
      - *state_filter
      - *label_filter
      - name: milestones
        value_ref: texts
        description: Only those in one of the milestones with these titles.
      - {name: q, value_ref: text, role: search, description: "Only those with this text in the title, body or comments."}
      - {name: created_by, value_ref: text, description: Only those that the user with this login wrote.}
      - {name: assigned_to, value_ref: text, description: Only those assigned to the user with this login.}
      - *since
      - *before
    input_schema:
      input_type: {type: none}
      validation:
        predicates:
          - {field_path: milestones, operator: min_length, value: 1, error_message: Name at least one milestone.}
    preflight: [*check_label_filter, *check_milestone_filter]
  issue_query_by_milestone:
    description: List the issues in a milestone.
    kind: query
    entity: Issue
    parameters:
      - *owner
      - *repo
      - {name: milestone_id, value_ref: integer, required: true, role: scope}
      - *state_filter
    preflight: [*check_milestone_id]
  issue_query_by_owner:
    description: List the issues in all repositories of a user or organization, without pull requests.
    kind: query
    entity: Issue
    parameters: [*owner, *state_filter, *since, *before]
  issue_search:
    description: Find issues in every repository that the caller can see.
    kind: search
    entity: Issue
    parameters:
      - {name: q, value_ref: text, required: true, role: search, description: "Text in the title, body or comments."}
      - {name: owner, value_ref: owner, description: Only in the repositories of this user or organization.}
      - *state_filter
      - {name: assigned_to_me, value_ref: flag, description: "If true, only those assigned to the caller."}
      - {name: created_by_me, value_ref: flag, description: "If true, only those that the caller wrote."}
      - *since
      - *before
  issue_create:
    description: Open an issue.
    kind: create
    entity: Issue
    parameters:
      - *owner
      - *repo
      - {name: title, value_ref: text, required: true}
      - *body
      - *assignees
      - *label_ids
      - *milestone
      - *due_date
    preflight: [*check_label_ids, *find_milestone]
    output: {type: entity, entity_type: Issue}
  issue_update:
    description: Change, close or reopen an issue. What is left out stays as it is.
    kind: update
    entity: Issue
    parameters:
      - {name: title, value_ref: text}
      - {name: body, value_ref: markdown, description: Empty text clears it.}
      - {name: state, value_ref: state}
      - *new_assignees
      - {name: milestone, value_ref: text, description: The title of a milestone to move it to. Null takes it out of its own.}
      - *new_due_date
    preflight: [*find_milestone]
    output: {type: entity, entity_type: Issue}
  issue_delete:
    description: Delete an issue and its comments, for good.
    kind: delete
    entity: Issue
  issue_add_comment:
    description: Comment on an issue.
    kind: action
    entity: Issue
    parameters: [*comment_body]
    output: {type: entity, entity_type: Comment}
  issue_add_labels:
    description: Put labels on an issue, and return all that it then has.
    kind: action
    entity: Issue
    parameters: [*label_names]
    preflight: [*check_label_names]
    output: {type: collection, entity_type: Label, idempotent: true}
  issue_set_labels:
    description: Replace an issue's labels, and return the new ones. An empty list removes them all.
    kind: action
    entity: Issue
    parameters: [*label_names]
    preflight: [*check_label_names]
    output: {type: collection, entity_type: Label, idempotent: true}
  issue_remove_label:
    description: Take one label off an issue.
    kind: action
    entity: Issue
    parameters:
      - {name: label_id, value_ref: integer, required: true}
    output: {type: side_effect, description: The issue lacks the label., idempotent: true}
  issue_remove_label_by_name:
    description: Take one label off an issue, which must carry it.
    kind: action
    entity: Issue
    parameters:
      - {name: name, value_ref: text, required: true}
    preflight:
      - kind: query_pick
        query: label_query_by_issue
        scope:
          owner: {from_param: owner}
          repo: {from_param: repo}
          number: {from_param: number}
        pick: {field: name, equals_param: name}
        merge: {label_id: id}
    output: {type: side_effect, description: The issue lacks the label.}
  issue_attach:
    description: Attach a file to an issue.
    kind: action
    entity: Issue
    parameters: [*file]
    output: {type: entity, entity_type: IssueAttachment}
  issue_pin:
    description: Pin an issue to the top of the repository's list.
    kind: action
    entity: Issue
    output: {type: side_effect, description: The issue is pinned.}
  issue_unpin:
    description: Unpin an issue.
    kind: action
    entity: Issue
    output: {type: side_effect, description: The issue is not pinned.}
  issue_lock:
    description: Let only collaborators comment on an issue.
    kind: action
    entity: Issue
    parameters:
      - {name: reason, value_ref: text}
    output: {type: side_effect, description: The issue is locked., idempotent: true}
  issue_unlock:
    description: Let everyone comment on an issue again.
    kind: action
    entity: Issue
    output: {type: side_effect, description: The issue is not locked., idempotent: true}

  issue_attachment_get:
    description: Read the details of a file attached to an issue.
    kind: get
    entity: IssueAttachment
  issue_attachment_query:
    description: List the files attached to an issue.
    kind: query
    entity: IssueAttachment
    parameters: [*owner, *repo, *number]
  issue_attachment_delete:
    description: Delete a file attached to an issue.
    kind: delete
    entity: IssueAttachment

  # Comments

  comment_get:
    description: Read a comment.
    kind: get
    entity: Comment
  comment_query:
    description: List the comments on an issue or pull request, oldest first.
    kind: query
    entity: Comment
    parameters: [*owner, *repo, *number, *since, *before]
  comment_query_by_repository:
    description: List the comments on all of a repository's issues and pull requests, oldest first.
    kind: query
    entity: Comment
    parameters: [*owner, *repo, *since, *before]
  comment_create:
    description: Comment on an issue or pull request.
    kind: create
    entity: Comment
    parameters: [*owner, *repo, *number, *comment_body]
    output: {type: entity, entity_type: Comment}
  comment_update:
    description: Replace a comment's text.
    kind: update
    entity: Comment
    parameters: [*comment_body]
    output: {type: entity, entity_type: Comment}
  comment_delete:
    description: Delete a comment.
    kind: delete
    entity: Comment

  # Labels

  label_get:
    description: Read one of a repository's own labels. Its organization's labels are not found.
    kind: get
    entity: Label
  label_query:
    description: List a repository's own labels, by name.
    kind: query
    entity: Label
    parameters: [*owner, *repo]
  label_query_by_issue:
    description: List the labels on an issue or pull request.
    kind: query
    entity: Label
    parameters: [*owner, *repo, *number]
  label_create:
    description: Create a label in a repository.
    kind: create
    entity: Label
    parameters:
      - *owner
      - *repo
      - {name: name, value_ref: text, required: true}
      - {name: color, value_ref: color, required: true}
      - *description
      - &exclusive
        name: exclusive
        value_ref: flag
        description: Make a label named "scope/name" displace the others of its scope.
    output: {type: entity, entity_type: Label}
  label_update:
    description: Change a label. What is left out stays as it is.
    kind: update
    entity: Label
    parameters:
      - {name: name, value_ref: text}
      - {name: color, value_ref: color}
      - *description
      - *exclusive
      - {name: is_archived, value_ref: flag, description: "Stop offering it, or offer it again."}
    # Gitea takes a missing `is_archived` as false, so that is read and sent back.
    preflight:
      - {kind: hydrate_invoke_target, get: label_get, prefix: current}
    output: {type: entity, entity_type: Label}
  label_delete:
    description: Delete a label, taking it off everything that carries it.
    kind: delete
    entity: Label
    # Gitea answers 204 for a label that is not the repository's, such as its organization's.
    preflight:
      - {kind: hydrate_invoke_target, get: label_get, prefix: current}

  organization_label_get:
    description: Read one of an organization's labels.
    kind: get
    entity: OrganizationLabel
  organization_label_query:
    description: List an organization's labels, by name.
    kind: query
    entity: OrganizationLabel
    parameters: [*organization_owner]
  organization_label_create:
    description: Create a label in an organization.
    kind: create
    entity: OrganizationLabel
    parameters:
      - *organization_owner
      - {name: name, value_ref: text, required: true}
      - {name: color, value_ref: color, required: true}
      - *description
    output: {type: entity, entity_type: OrganizationLabel}

  # Milestones

  milestone_get:
    description: Read a milestone.
    kind: get
    entity: Milestone
  milestone_query:
    description: List a repository's milestones.
    kind: query
    entity: Milestone
    parameters:
      - *owner
      - *repo
      - *state_filter
      - {name: q, value_ref: text, role: search, description: Only those with this text in the title.}
  milestone_create:
    description: Create a milestone.
    kind: create
    entity: Milestone
    parameters:
      - *owner
      - *repo
      - {name: title, value_ref: text, required: true}
      - {name: description, value_ref: markdown}
      - *due_date
    output: {type: entity, entity_type: Milestone}
  milestone_update:
    description: Change, close or reopen a milestone. What is left out stays as it is.
    kind: update
    entity: Milestone
    parameters:
      - {name: title, value_ref: text}
      - {name: description, value_ref: markdown}
      - {name: state, value_ref: state}
      - *due_date
    output: {type: entity, entity_type: Milestone}
  milestone_delete:
    description: Delete a milestone. Its issues and pull requests stay.
    kind: delete
    entity: Milestone

  # Pull requests

  pull_request_get:
    description: Read a pull request.
    kind: get
    entity: PullRequest
  pull_request_query:
    description: List a repository's pull requests, newest first unless sorted otherwise.
    kind: query
    entity: PullRequest
    parameters:
      - *owner
      - *repo
      - *state_filter
      - {name: base, value_ref: text, description: Only those that would merge into this branch.}
      - {name: milestone_id, value_ref: integer, description: Only those in this milestone.}
      - {name: created_by, value_ref: text, description: Only those that the user with this login opened.}
      - {name: sort, value_ref: pull_request_order, role: sort}
    preflight: [*check_milestone_id]
    # Everything but `additions`, `deletions` and `merged_by`.
    provides:
      [owner, repo, number, id, title, body, state, draft, author, assignee, assignees, labels,
       milestone_title, base, head, head_sha, mergeable, merged, merge_commit_sha, comment_count,
       due_date, html_url, created_at, updated_at, closed_at, merged_at]
  pull_request_create:
    description: Open a pull request.
    kind: create
    entity: PullRequest
    parameters:
      - *owner
      - *repo
      - {name: title, value_ref: text, required: true}
      - {name: head, value_ref: text, required: true, description: 'The branch with the changes; "owner:branch" in a fork.'}
      - {name: base, value_ref: text, required: true, description: The branch to merge into.}
      - *body
      - *assignees
      - {name: reviewers, value_ref: texts, description: The logins of those to ask for a review.}
      - *label_ids
      - *milestone
      - *due_date
    preflight: [*check_label_ids, *find_milestone]
    output: {type: entity, entity_type: PullRequest}
  pull_request_update:
    description: Change, close or reopen a pull request. What is left out stays as it is.
    kind: update
    entity: PullRequest
    parameters:
      - {name: title, value_ref: text}
      - {name: body, value_ref: markdown, description: Empty text clears it.}
      - {name: state, value_ref: state}
      - {name: base, value_ref: text, description: Another branch to merge into.}
      - *new_assignees
      - {name: label_ids, value_ref: integers, description: The ids of labels that replace the present ones.}
      - name: milestone
        value_ref: text
        description: The title of a milestone to move it to. To take it out of one, update it as an issue.
      - *new_due_date
    preflight: [*check_label_ids, *find_milestone]
    output: {type: entity, entity_type: PullRequest}
  pull_request_merge:
    description: Merge a pull request. Gitea answers 405 if it cannot, or is still checking for conflicts.
    kind: action
    entity: PullRequest
    parameters:
      - {name: style, value_ref: merge_style, description: 'Left out, it is "merge".'}
      - {name: title, value_ref: text, description: The first line of the merge commit's message.}
      - {name: message, value_ref: text, description: The rest of that message.}
      - {name: head_sha, value_ref: text, description: Refuse unless this is still the newest commit.}
      - {name: delete_branch, value_ref: flag, description: Delete the merged branch afterwards.}
    output: {type: side_effect, description: The pull request is merged and closed.}
  pull_request_add_comment:
    description: Comment on a pull request.
    kind: action
    entity: PullRequest
    parameters: [*comment_body]
    output: {type: entity, entity_type: Comment}

  changed_file_query:
    description: List the files that a pull request changes.
    kind: query
    entity: ChangedFile
    parameters: [*owner, *repo, *number]

  review_get:
    description: Read a review.
    kind: get
    entity: Review
  review_query:
    description: List a pull request's reviews, oldest first.
    kind: query
    entity: Review
    parameters: [*owner, *repo, *number]
  review_create:
    description: Review a pull request. Its author may only comment.
    kind: create
    entity: Review
    parameters:
      - *owner
      - *repo
      - *number
      - {name: state, value_ref: verdict, required: true}
      - {name: body, value_ref: markdown, description: Needed unless the review approves.}
    output: {type: entity, entity_type: Review}
  review_delete:
    description: Delete a review.
    kind: delete
    entity: Review

  # Releases

  release_get:
    description: Read a release.
    kind: get
    entity: Release
  release_get_latest:
    description: Read a repository's newest release that is no draft or prerelease.
    kind: singleton
    entity: Release
    parameters: [*owner, *repo]
  release_get_by_tag:
    description: Read the release of a tag.
    kind: singleton
    entity: Release
    parameters:
      - *owner
      - *repo
      - {name: tag_name, value_ref: text, required: true}
  release_query:
    description: List a repository's releases, newest first.
    kind: query
    entity: Release
    parameters:
      - *owner
      - *repo
      - {name: draft, value_ref: flag, description: "Only drafts, or only the others."}
      - {name: prerelease, value_ref: flag, description: "Only prereleases, or only the others."}
  release_create:
    description: Create a release, and its tag if that does not exist.
    kind: create
    entity: Release
    parameters:
      - *owner
      - *repo
      - {name: tag_name, value_ref: text, required: true}
      - {name: target, value_ref: ref, description: "The branch or commit for a new tag. Left out, the default branch."}
      - &release_name {name: name, value_ref: text, description: Its title.}
      - &release_notes {name: body, value_ref: markdown, description: Its notes.}
      - &draft {name: draft, value_ref: flag, description: Show it only to those who can write to the repository.}
      - &prerelease {name: prerelease, value_ref: flag}
    output: {type: entity, entity_type: Release}
  release_update:
    description: Change a release, or publish a draft. What is left out or empty stays as it is.
    kind: update
    entity: Release
    parameters: [*release_name, *release_notes, *draft, *prerelease]
    output: {type: entity, entity_type: Release}
  release_delete:
    description: Delete a release and its files. Its tag stays.
    kind: delete
    entity: Release

  release_asset_get:
    description: Read the details of a release's file.
    kind: get
    entity: ReleaseAsset
  release_asset_query:
    description: List a release's files.
    kind: query
    entity: ReleaseAsset
    parameters: [*owner, *repo, *release_id]
  release_asset_create:
    description: Upload a file to a release.
    kind: create
    entity: ReleaseAsset
    parameters: [*owner, *repo, *release_id, *file]
    output: {type: entity, entity_type: ReleaseAsset}
  release_asset_delete:
    description: Delete a release's file.
    kind: delete
    entity: ReleaseAsset

views:
  repository_overview:
    description: A repository with counts of its branches and open work, and its latest release.
    entity: RepositoryOverview
    capability: repository_overview_get
    scope:
      - {name: owner, value_ref: owner, required: true}
      - {name: repo, value_ref: repo, required: true}
    nodes:
      - id: repository
        capability: repository_get
        bind: &here
          owner: {kind: scope, param: owner}
          repo: {kind: scope, param: repo}
      - id: branches
        capability: branch_query
        bind: *here
      - id: pull_requests
        capability: pull_request_query
        bind: &open_here
          owner: {kind: scope, param: owner}
          repo: {kind: scope, param: repo}
          state: {kind: literal, value: open}
      - id: milestones
        capability: milestone_query
        bind: *open_here
      # Not `release_get_latest`: its 404 for a repository with no release would fail the view.
      - id: releases
        capability: release_query
        bind:
          owner: {kind: scope, param: owner}
          repo: {kind: scope, param: repo}
          draft: {kind: literal, value: false}
          prerelease: {kind: literal, value: false}
    output:
      owner: {kind: scope, param: owner}
      repo: {kind: scope, param: repo}
      description: {kind: node_field, node: repository, field: description}
      default_branch: {kind: node_field, node: repository, field: default_branch}
      branch_count: {kind: node_row_count, node: branches}
      open_issue_count: {kind: node_field, node: repository, field: open_issue_count}
      open_pull_request_count: {kind: node_row_count, node: pull_requests}
      open_milestone_count: {kind: node_row_count, node: milestones}
      latest_release: {kind: node_field, node: releases, field: tag_name}
    relation_outputs:
      - relation: open_pull_requests
        target: PullRequest
        cardinality: many
        binding: {kind: node_all_rows, node: pull_requests}
      - relation: open_milestones
        target: Milestone
        cardinality: many
        binding: {kind: node_all_rows, node: milestones}
